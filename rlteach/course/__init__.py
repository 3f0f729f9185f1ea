"""What single chapters need: drawings and worlds in `chNN`, and exercise checks in `exNN`."""
