"""Run under a peer's launcher: draws each pickled (source, words) from stdin, and answers."""

import pickle
import sys

import wgpu

from tests.peers.random_wgsl import HEIGHT, WIDTH


def draw(device, source, words):
    kinds = enumerate(["read-only-storage", "uniform", "read-only-storage"])
    entries = [{"binding": i, "visibility": "FRAGMENT", "buffer": {"type": t}} for i, t in kinds]
    layout = device.create_bind_group_layout(entries=entries)
    buffer = device.create_buffer_with_data(data=words, usage="STORAGE|UNIFORM")
    bound = [{"binding": i, "resource": {"buffer": buffer}} for i in range(3)]
    module = device.create_shader_module(code=source)
    pipeline = device.create_render_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
        vertex={"module": module},
        fragment={"module": module, "targets": [{"format": "rgba32uint"}]},
    )
    size = WIDTH, HEIGHT, 1
    usage = "RENDER_ATTACHMENT|COPY_SRC"
    texture = device.create_texture(size=size, format="rgba32uint", usage=usage)
    encoder = device.create_command_encoder()
    target = {"view": texture.create_view(), "load_op": "clear", "store_op": "store"}
    commands = encoder.begin_render_pass(color_attachments=[target])
    commands.set_pipeline(pipeline)
    commands.set_bind_group(0, device.create_bind_group(layout=layout, entries=bound))
    commands.draw(3)
    commands.end()
    device.queue.submit([encoder.finish()])
    rows = {"bytes_per_row": WIDTH * 16}
    return bytes(device.queue.read_texture({"texture": texture}, rows, size))


if __name__ == "__main__":
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    while sys.stdin.buffer.peek(1):
        try:
            answer = draw(device, *pickle.load(sys.stdin.buffer))
        except wgpu.GPUError as error:
            answer = str(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()
