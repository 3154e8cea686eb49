from .golden import GoldenImage as GoldenImage
from .matching import ImageMismatch as ImageMismatch
from .matching import assert_images_match as assert_images_match
