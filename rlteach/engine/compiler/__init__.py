"""Makes the engine and an algorithm into machine code. No result depends on anything here."""
