"""Running a WGSL fragment shader over a row of pixels."""

import softrhi as rhi

DEVICE = rhi.Device(threads=1)
WIDTH = 8
COVER = """
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(array(vec2f(-1), vec2(3, -1), vec2(-1, 3))[i], 0.5, 1);
}
"""


def module_of(body, declarations=""):
    """`body` has the pixel's column as `i`, and returns a vec4f."""
    return f"""{declarations}
@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
    let i = i32(at.x);
    {body}
}}"""


def draw(fragment, formats=("rgba32float",), size=(WIDTH, 1), samples=1, state=(), **uniforms):
    targets = [DEVICE.create_render_target(*size, format, samples) for format in formats]
    pipeline = DEVICE.create_pipeline(COVER, fragment, **dict(state))
    with DEVICE.render_pass(targets) as commands:
        commands.draw(pipeline, {}, count=3, uniforms=uniforms)
    return [target.read() for target in targets]


def run(body, declarations="", **uniforms):
    """Each pixel's four numbers."""
    return draw(module_of(body, declarations), **uniforms)[0][0].tolist()
