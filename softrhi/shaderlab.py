"""Unity's spelling of render state: whole `.shader` files in, ShaderLab commands out.

forward = softrhi.shaderlab.load("Glass.shader", {"_ZWrite": 0})["Forward"]
"""

from softrhi.dialects.shaderlab.printer import to_text
from softrhi.dialects.shaderlab.reader import Shader, load, parse

__all__ = ["Shader", "load", "parse", "to_text"]
