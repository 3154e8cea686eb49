import os

import pytest

from tests.jit.frames import printed_by

FORKS_BESIDE_SUBMITS = """
import os, signal, threading
import softrhi.webgpu

device = softrhi.webgpu.adapter().request_device_sync()
texture = device.create_texture(
    size=(1024, 1024, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC"
)

whole = texture.create_view()

def fill(red):
    encoder = device.create_command_encoder()
    for color in (0, 1, 0, 0), (red, 0, 0, 1):
        view = dict(view=whole, clear_value=color, load_op="clear", store_op="store")
        encoder.begin_render_pass(color_attachments=[view]).end()
    device.queue.submit([encoder.finish()])
    return list(device.queue.read_texture({"texture": texture}, {"bytes_per_row": 4}, (1, 1, 1)))

def keep_filling():
    while True:
        fill(0)

fill(0)
threading.Thread(target=keep_filling, daemon=True).start()
statuses = set()
for _ in range(10):
    if (child := os.fork()) == 0:
        signal.alarm(5)
        os._exit(fill(1) != [255, 0, 0, 255])
    statuses.add(os.waitpid(child, 0)[1])
print(statuses)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_can_use_a_queue_that_another_thread_was_in():
    assert printed_by(FORKS_BESIDE_SUBMITS) == ["{0}"]
