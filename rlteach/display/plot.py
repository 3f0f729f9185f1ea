"""The shared plots. Each takes `ax=` and returns it."""

from rlteach.display.curves import curve as curve
from rlteach.display.curves import exact as exact
from rlteach.display.curves import legend as legend
from rlteach.display.curves import returns as returns
from rlteach.display.maps import grid as grid
from rlteach.display.maps import paths as paths
from rlteach.display.style import AMBER as AMBER
from rlteach.display.style import BLUE as BLUE
from rlteach.display.style import GREEN as GREEN
from rlteach.display.style import GREY as GREY
from rlteach.display.style import INK as INK
from rlteach.display.style import ORANGE as ORANGE
from rlteach.display.style import PURPLE as PURPLE
from rlteach.display.style import SKY as SKY
from rlteach.display.style import colour as colour
from rlteach.display.style import label as label
