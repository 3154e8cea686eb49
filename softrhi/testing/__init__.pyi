from .golden import GoldenImage as GoldenImage
from .history import Capture as Capture
from .history import PixelHistory as PixelHistory
from .history import capture as capture
from .matching import ImageMismatch as ImageMismatch
from .matching import assert_images_match as assert_images_match
