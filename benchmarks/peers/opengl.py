"""Draws frames through OpenGL on EGL, for llvmpipe.

moderngl makes the context and issues draws, having the cheaper calls; PyOpenGL reaches the state
and formats that it lacks. The vertex shader negates y, so window coordinates, the rows in memory
and the top-left rule all match softrhi's, at the price of a reversed winding.
"""

import ctypes
import weakref
from functools import cache, partial

import moderngl
import numpy as np
from OpenGL import GL
from OpenGL.GL.EXT.polygon_offset_clamp import glPolygonOffsetClampEXT
from OpenGL.GL.KHR import blend_equation_advanced

import softrhi as rhi
from benchmarks.peers import Failed, Lacks
from benchmarks.peers.shading import SHADERS, mip_levels
from softrhi.bench.work import Job, Picture

context = moderngl.create_context(standalone=True, backend="egl", require=460)
context.gc_mode = "auto"
version = f"{context.info['GL_RENDERER']}, OpenGL {context.info['GL_VERSION']}"

GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_ZERO_TO_ONE)
GL.glEnable(GL.GL_FRAMEBUFFER_SRGB)
GL.glDisable(GL.GL_DITHER)
GL.glPixelStorei(GL.GL_PACK_ALIGNMENT, 1)
GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)

# OpenGL's names, where they are not WebGPU's in capitals.
_NAMES = {
    **{
        f"{inverse}{factor}": f"{inverse}{factor}-color"
        for inverse in ("", "one-minus-")
        for factor in ("src", "dst", "constant", "src1")
    },
    **{op: f"func-{op}" for op in ("add", "subtract", "reverse-subtract")},
    "src-alpha-saturated": "src-alpha-saturate",
    "less-equal": "lequal",
    "greater-equal": "gequal",
    "not-equal": "notequal",
    "increment-clamp": "incr",
    "decrement-clamp": "decr",
    "increment-wrap": "incr-wrap",
    "decrement-wrap": "decr-wrap",
    "mirror-repeat": "mirrored-repeat",
    "point-list": "points",
    "line-list": "lines",
    "triangle-list": "triangles",
    "solid": "fill",
    "wireframe": "line",
    "rgba8unorm-srgb": "srgb8-alpha8",
    "bgra8unorm-srgb": "srgb8-alpha8",
    "rgb10a2unorm": "rgb10-a2",
    "rgb10a2uint": "rgb10-a2ui",
    "rg11b10ufloat": "r11f-g11f-b10f",
    "rgb9e5ufloat": "rgb9-e5",
    "depth16unorm": "depth-component16",
    "depth24plus": "depth-component24",
    "depth24plus-stencil8": "depth24-stencil8",
    "depth32float": "depth-component32f",
    "depth32float-stencil8": "depth32f-stencil8",
}
_SUFFIXES = {"unorm": "", "snorm": "-snorm", "uint": "ui", "sint": "i", "float": "f"}


@cache
def _enum(name):
    return getattr(GL, "GL_" + _NAMES.get(name, name).upper().replace("-", "_"))


def _internal_format(format):
    if format.name in _NAMES:
        return _enum(format.name)
    return _enum(f"{'rgba'[: format.channels]}{format.bits[0]}{_SUFFIXES[format.encoding.value]}")


def _value_type(format):
    """What a shader or a clear sees of a format: the GLSL prefix, and the dtype."""
    if not format.is_integer:
        return "", np.float32
    return ("i", np.int32) if format.is_signed else ("u", np.uint32)


def _codes(format, values):
    values = values[..., : format.channels]
    if format.is_normalized:
        values = np.rint(values * [float(format.max_code(c)) for c in range(format.channels)])
    return values.astype(format.dtype)


def _check():
    if error := GL.glGetError():
        raise Failed(f"OpenGL error {error:#x}")


class _Object:
    """A texture or framebuffer name that is deleted with its owner."""

    def __init__(self, create, delete, *arguments):
        names = np.zeros(1, np.uint32)
        create(*arguments, 1, names)
        self.name = int(names[0])
        weakref.finalize(self, delete, 1, names)


class _Image(_Object):
    def __init__(self, format, size, samples=1, levels=1):
        self.format, self.size, self.samples = rhi.FORMATS[format], size, samples
        kind = GL.GL_TEXTURE_2D_MULTISAMPLE if samples > 1 else GL.GL_TEXTURE_2D
        super().__init__(GL.glCreateTextures, GL.glDeleteTextures, kind)
        internal = _internal_format(self.format)
        if samples == 1:
            GL.glTextureStorage2D(self.name, levels, internal, *size)
            self.set(GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
            self.set(GL.GL_TEXTURE_MAG_FILTER, GL.GL_NEAREST)
        else:
            offered = np.zeros(8, np.int32)
            GL.glGetInternalformativ(kind, internal, GL.GL_SAMPLES, len(offered), offered)
            if samples not in offered:  # OpenGL would quietly round up
                raise Lacks(f"{samples}x multisampling")
            GL.glTextureStorage2DMultisample(self.name, samples, internal, *size, True)

    def set(self, parameter, value):
        GL.glTextureParameterf(self.name, parameter, value)

    def read(self):
        format = self.format
        if format.name == "rgba8unorm":
            return self._get(GL.GL_UNSIGNED_BYTE, np.uint8)
        prefix, dtype = _value_type(format)
        kind = {"": GL.GL_FLOAT, "i": GL.GL_INT, "u": GL.GL_UNSIGNED_INT}[prefix]
        return _codes(format, self._get(kind, dtype))

    def _get(self, kind, dtype):
        values = np.empty((*self.size[::-1], 4), dtype)
        layout = GL.GL_RGBA_INTEGER if self.format.is_integer else GL.GL_RGBA
        GL.glGetTextureImage(self.name, 0, layout, kind, values.nbytes, values)
        return values

    def read_samples(self, stencil=False):
        """Only a shader can see single samples."""
        format = rhi.FORMATS["r8uint"] if stencil else self.format
        source = self
        if format.name.endswith("srgb"):  # a linear view, to get the codes undecoded
            source = _Object(GL.glGenTextures, GL.glDeleteTextures)
            kind = GL.GL_TEXTURE_2D_MULTISAMPLE if self.samples > 1 else GL.GL_TEXTURE_2D
            GL.glTextureView(source.name, kind, self.name, GL.GL_RGBA8, 0, 1, 0, 1)
        if self.format.stencil:
            aspect = GL.GL_STENCIL_INDEX if stencil else GL.GL_DEPTH_COMPONENT
            self.set(GL.GL_DEPTH_STENCIL_TEXTURE_MODE, aspect)
        prefix, dtype = _value_type(format)
        values = np.empty((self.samples, *self.size[::-1], 4), dtype)
        buffer = context.buffer(reserve=values.nbytes)
        buffer.bind_to_storage_buffer(0)
        GL.glBindTextureUnit(1, source.name)
        _sample_reader(prefix, self.samples > 1).run(*self.size, self.samples)
        context.memory_barrier()
        buffer.read_into(values)
        return Picture(format.name, _codes(format, values))


@cache
def _sample_reader(prefix, multisampled):
    return context.compute_shader(f"""#version 460
        layout(local_size_x = 1) in;
        layout(binding = 1) uniform {prefix}sampler2D{"MS" * multisampled} image;
        layout(binding = 0, std430) buffer Values {{ {prefix}vec4 values[]; }};
        void main() {{
            ivec3 at = ivec3(gl_WorkGroupID), size = ivec3(gl_NumWorkGroups);
            values[(at.z * size.y + at.y) * size.x + at.x] = texelFetch(image, at.xy, at.z);
        }}""")


def _framebuffer(colors, depth=None):
    framebuffer = _Object(GL.glCreateFramebuffers, GL.glDeleteFramebuffers)
    attachments = {GL.GL_COLOR_ATTACHMENT0 + n: image for n, image in enumerate(colors)}
    GL.glNamedFramebufferDrawBuffers(framebuffer.name, len(colors), list(attachments))
    if depth:
        both = depth.format.stencil
        attachments[GL.GL_DEPTH_STENCIL_ATTACHMENT if both else GL.GL_DEPTH_ATTACHMENT] = depth
    for attachment, image in attachments.items():
        GL.glNamedFramebufferTexture(framebuffer.name, attachment, image.name, 0)
    status = GL.glCheckNamedFramebufferStatus(framebuffer.name, GL.GL_FRAMEBUFFER)
    if status != GL.GL_FRAMEBUFFER_COMPLETE:
        raise Lacks(f"rendering to {[image.format for image in attachments.values()]}")
    return framebuffer


def _texture(texture):
    levels, sampler = mip_levels(texture), texture.sampler
    image = _Image(texture.format, levels[0].shape[1::-1], levels=len(levels))
    layout = GL.GL_DEPTH_COMPONENT if image.format.depth else GL.GL_RGBA
    kind = {1: GL.GL_UNSIGNED_BYTE, 2: GL.GL_UNSIGNED_SHORT}[texture.texels.itemsize]
    for level, texels in enumerate(levels):
        GL.glTextureSubImage2D(image.name, level, 0, 0, *texels.shape[1::-1], layout, kind, texels)
    between_levels = f"-mipmap-{sampler.mipmap_filter}" * texture.mipmaps
    image.set(GL.GL_TEXTURE_MIN_FILTER, _enum(sampler.min_filter + between_levels))
    image.set(GL.GL_TEXTURE_MAG_FILTER, _enum(sampler.mag_filter))
    image.set(GL.GL_TEXTURE_WRAP_S, _enum(sampler.address_mode_u))
    image.set(GL.GL_TEXTURE_WRAP_T, _enum(sampler.address_mode_v))
    image.set(GL.GL_TEXTURE_MAX_ANISOTROPY, sampler.max_anisotropy)
    if sampler.compare:
        image.set(GL.GL_TEXTURE_COMPARE_MODE, GL.GL_COMPARE_REF_TO_TEXTURE)
        image.set(GL.GL_TEXTURE_COMPARE_FUNC, _enum(sampler.compare))
    return image


@cache
def _program(name, advanced):
    shader = SHADERS[name]
    varyings = shader.varyings.items()
    rate = "sample" * shader.per_sample
    outputs = [
        (f"location = {n}", kind, value)
        for n, (kind, value) in enumerate(zip(shader.types, shader.outputs, strict=True))
    ]
    if shader.second_source:
        outputs.append(("location = 0, index = 1", "vec4", shader.second_source))
    # uv travels swapped: llvmpipe's linear path only recognises coordinates that are swizzled.
    forwarded = {"color": "in_color", "uv": "in_uv.yx"}
    vertex = f"""#version 460
        in vec4 in_position;
        {"".join(f"in vec{n} in_{name}; {rate} out vec{n} {name};" for name, n in varyings)}
        void main() {{
            gl_Position = in_position * vec4(1, -1, 1, 1);
            {"".join(f"{name} = {forwarded[name]};" for name, _ in varyings)}
        }}"""
    fragment = f"""#version 460
        #extension GL_KHR_blend_equation_advanced : enable
        #define look_up(uv) texture(image, uv.yx)
        #define compare(uv, depth) texture(depths, vec3(uv.yx, depth))
        // WebGPU clamps a shader's depth to the viewport's range, and OpenGL only to 0..1.
        #define in_viewport(depth) clamp(depth, gl_DepthRange.near, gl_DepthRange.far)
        #define pixel ivec2(gl_FragCoord.xy)
        uniform sampler2D image;
        uniform sampler2DShadow depths;
        {"layout(blend_support_all_equations) out;" * advanced}
        {"".join(f"{rate} in vec{n} {name};" for name, n in varyings)}
        {"".join(f"layout({at}) out {kind} out{n};" for n, (at, kind, _) in enumerate(outputs))}
        {shader.glsl}
        void main() {{
            {f"if ({shader.discard_if}) discard;" if shader.discard_if else ""}
            {f"gl_FragDepth = in_viewport({shader.depth});" if shader.depth else ""}
            {"".join(f"out{n} = {value};" for n, (*_, value) in enumerate(outputs))}
        }}"""
    return context.program(vertex_shader=vertex, fragment_shader=fragment)


# A state is a dict from what is set (a function and its leading arguments) to the other arguments.
_current = {}


def _apply(state):
    """Make only the calls that change something, as an engine would."""
    for key, arguments in state.items():
        if _current.get(key) != arguments:
            _current[key] = arguments
            function, *leading = key
            function(*leading, *arguments)


def _enable(capability, on):
    (GL.glEnable if on else GL.glDisable)(capability)


def _enable_blend(target, on):
    (GL.glEnablei if on else GL.glDisablei)(GL.GL_BLEND, target)


def _equation(target, op, alpha_op):
    if op.is_advanced:
        name = op.replace("-", "_" if op.startswith("hsl") else "").upper()
        GL.glBlendEquationi(target, getattr(blend_equation_advanced, f"GL_{name}_KHR"))
    else:
        GL.glBlendEquationSeparatei(target, _enum(op), _enum(alpha_op))


def _blend_state(blend, count):
    targets = blend.targets[:count]
    ops = {target.op for target in targets if target.write_mask}
    logical = any(op.is_logical for op in ops)
    if logical and len(ops) > 1:
        raise Lacks("a logic op for each target")
    if count > 1 and any(op.is_advanced for op in ops):
        raise Lacks("advanced ops on several targets")
    state = {
        (_enable, GL.GL_SAMPLE_ALPHA_TO_COVERAGE): (blend.alpha_to_coverage,),
        (_enable, GL.GL_COLOR_LOGIC_OP): (logical,),
    }
    if logical:
        state[GL.glLogicOp,] = (_enum(ops.pop().removeprefix("logical-")),)
    for n, target in enumerate(targets):
        state[GL.glColorMaski, n] = tuple(channel in target.write_mask for channel in "rgba")
        state[_enable_blend, n] = (target.enabled and not logical,)
        if not logical:
            factors = target.src, target.dst, target.alpha_src, target.alpha_dst
            state[GL.glBlendFuncSeparatei, n] = tuple(map(_enum, factors))
            state[_equation, n] = target.op, target.alpha_op
    return state


def _depth_stencil_state(tests):
    state = {
        (_enable, GL.GL_DEPTH_TEST): (True,),
        (GL.glDepthFunc,): (_enum(tests.depth_compare.literal(reversed_z=False)),),
        (GL.glDepthMask,): (tests.depth_write,),
        (_enable, GL.GL_STENCIL_TEST): (tests.uses_stencil,),
        (GL.glStencilMask,): (tests.stencil_write_mask,),
    }
    for side, face in ((GL.GL_FRONT, tests.stencil_front), (GL.GL_BACK, tests.stencil_back)):
        test = _enum(face.compare), tests.stencil_reference, tests.stencil_read_mask
        ops = face.fail_op, face.depth_fail_op, face.pass_op
        state[GL.glStencilFuncSeparate, side] = test
        state[GL.glStencilOpSeparate, side] = tuple(map(_enum, ops))
    return state


def _rasterizer_state(state):
    if state.conservative:
        raise Lacks("conservative rasterization")
    bias = state.depth_bias_slope_scale, state.depth_bias, state.depth_bias_clamp
    return {
        (_enable, GL.GL_CULL_FACE): (state.cull != "none",),
        (GL.glCullFace,): (GL.GL_FRONT if state.cull == "front" else GL.GL_BACK,),
        (GL.glFrontFace,): (GL.GL_CW if state.front_face == "ccw" else GL.GL_CCW,),
        (GL.glPolygonMode, GL.GL_FRONT_AND_BACK): (_enum(state.fill),),
        (_enable, GL.GL_DEPTH_CLAMP): (state.depth_clamp,),
        (_enable, GL.GL_POLYGON_OFFSET_FILL): (any(bias),),
        (_enable, GL.GL_POLYGON_OFFSET_LINE): (any(bias),),
        (glPolygonOffsetClampEXT,): bias,
    }


def _draw_state(frame, draw):
    state = _blend_state(draw.blend, len(frame.targets)) | _rasterizer_state(draw.rasterizer)
    state[_enable, GL.GL_SCISSOR_TEST] = (bool(frame.scissor),)
    state[_enable, GL.GL_SAMPLE_MASK] = (draw.sample_mask != 0xFFFFFFFF,)
    state[GL.glSampleMaski, 0] = (draw.sample_mask,)
    return state | (_depth_stencil_state(draw.depth_stencil) if frame.depth_format else {})


def _upload(draw):
    """A function that issues the draw's calls."""
    program = _program(draw.shader, draw.blend.targets[0].op.is_advanced)
    streams = [
        (context.buffer(array), f"{array.shape[1]}f", f"in_{name}")
        for name, array in draw.mesh.attributes.items()
        if f"in_{name}" in program
    ]
    vertices = context.vertex_array(program, streams, context.buffer(draw.mesh.indices))
    mode, ranges = int(_enum(draw.mesh.topology)), draw.ranges
    image = draw.texture and _texture(draw.texture)
    offsets = (ctypes.c_void_p * len(ranges))(*(4 * first for first, _ in ranges))
    counts = np.array([count for _, count in ranges], np.int32)

    def issue():
        if image:
            GL.glBindTextureUnit(0, image.name)
        if draw.multi_draw:
            GL.glUseProgram(program.glo)
            GL.glBindVertexArray(vertices.glo)
            GL.glMultiDrawElements(mode, counts, GL.GL_UNSIGNED_INT, offsets, len(ranges))
        else:
            for first, count in ranges:
                vertices.render(mode, count, first)

    return issue


class _UploadedFrame:
    def __init__(self, frame):
        if frame.order == "depth":
            raise Lacks("sorting fragments by depth")
        self._frame = frame
        image = partial(_Image, size=frame.size, samples=frame.samples)
        self._colors = self._resolved = [image(target.format) for target in frame.targets]
        self._depth = frame.depth_format and image(frame.depth_format)
        self._framebuffer = _framebuffer(self._colors, self._depth)
        self._resolves = []
        if frame.samples > 1:
            self._resolved = [image(target.format, samples=1) for target in frame.targets]
            self._resolves = [
                (_framebuffer([source]), _framebuffer([result]))
                for source, result in zip(self._colors, self._resolved, strict=True)
            ]
        self._states = [_draw_state(frame, draw) for draw in frame.draws]
        self._draws = [_upload(draw) for draw in frame.draws]
        self._unseen = frame.unseen_draws()
        self._query = context.query(samples=True)
        self._clears = list(self._each_clear())
        self._unmasked = {(GL.glColorMaski, n): (True,) * 4 for n in range(len(frame.targets))} | {
            (GL.glDepthMask,): (True,),
            (GL.glStencilMask,): (0xFF,),
            (_enable, GL.GL_SCISSOR_TEST): (False,),
        }
        viewport = frame.viewport or (0, 0, *frame.size, 0, 1)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._framebuffer.name)
        GL.glViewport(*viewport[:4])
        GL.glDepthRange(*viewport[4:])
        GL.glScissor(*frame.scissor or (0, 0, *frame.size))
        GL.glBlendColor(*frame.blend_constant or (0, 0, 0, 0))
        _check()

    def _each_clear(self):
        for n, (target, image) in enumerate(zip(self._frame.targets, self._colors, strict=True)):
            prefix, dtype = _value_type(image.format)
            clear = {"": GL.glClearBufferfv, "i": GL.glClearBufferiv, "u": GL.glClearBufferuiv}
            yield partial(clear[prefix], GL.GL_COLOR, n, np.array(target.clear, dtype))
        if self._depth:
            yield partial(GL.glClearBufferfi, GL.GL_DEPTH_STENCIL, 0, self._frame.clear_depth, 0)

    def _draw(self):
        for state, issue in zip(self._states, self._draws, strict=True):
            _apply(state)
            issue()

    def run(self):
        frame = self._frame
        if frame.unseen_blend:
            self._states = [_draw_state(frame, draw) for draw in next(self._unseen)]
        _apply(self._unmasked)
        for clear in self._clears:
            clear()
        if frame.occlusion_query:
            with self._query:
                self._draw()
            self._passed = self._query.samples
        else:
            self._draw()
        for source, result in self._resolves:
            _apply(self._unmasked)
            whole = (0, 0, *frame.size)
            GL.glBlitNamedFramebuffer(
                source.name, result.name, *whole, *whole, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST
            )
        if frame.read_back:
            for image in self._resolved:
                image.read()
        else:
            context.finish()

    def pictures(self):
        pictures = {
            f"color{n}": Picture(image.format.name, image.read())
            for n, image in enumerate(self._resolved)
        }
        if self._frame.occlusion_query:
            pictures["occlusion"] = Picture("r32uint", np.full((1, 1, 1), self._passed))
        _check()
        return pictures

    def samples(self):
        pictures = {f"color{n}": image.read_samples() for n, image in enumerate(self._colors)}
        if self._depth:
            pictures["depth"] = self._depth.read_samples()
            if self._depth.format.stencil:
                pictures["stencil"] = self._depth.read_samples(stencil=True)
        _check()
        return pictures


def prepare(frame):
    uploaded = _UploadedFrame(frame)
    return Job(uploaded.run, uploaded.pictures, uploaded.samples)
