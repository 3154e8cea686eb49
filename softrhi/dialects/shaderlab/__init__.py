"""Unity's ShaderLab. `softrhi.shaderlab` is its public face."""
