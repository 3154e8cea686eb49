"""The device's table of blend states, and the two tiers that draw with it."""

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import fragment, vec4
from tests import oracle
from tests.merger import rig


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """Counts the routines that are compiled from now on: each leaves a file in the cache."""
    monkeypatch.setenv("SOFTRHI_CACHE_DIR", str(tmp_path))
    return lambda: len(list(tmp_path.glob("*.code")))


def unseen_shader(seed):
    """Its code is in no cache, in memory or on disk."""

    @fragment
    def tinted(v: rig.Varyings) -> vec4:
        return vec4(v.position.x / 1024.0, v.position.y / 1024.0, seed, 0.3)

    return tinted


def draw(device, shader, blend, size=8, layers=1):
    target = device.create_render_target(size, size)
    pipeline = device.create_pipeline(rig.place, shader, blend=blend)
    with device.render_pass([target], clear=(0.2, 0.4, 0.6, 0.8)) as commands:
        commands.draw(pipeline, rig.WHOLE_TARGET, instances=layers)
    return target.read()


def test_states_that_blend_alike_share_a_row():
    device, other = rhi.Device(), rhi.Device()
    for spelling in ["additive", "Blend One One", rhi.BlendState(src="one", dst="one")]:
        device.create_pipeline(rig.place, rig.paint, blend=spelling)
    assert (len(device.blend_states), len(other.blend_states)) == (1, 0)

    image = np.zeros((1, 1, 4), np.uint8)
    for spelling in ["alpha", "additive"]:
        rhi.blend(image, image, spelling, device=device)
    assert list(device.blend_states) == [rhi.blend_state("additive"), rhi.blend_state("alpha")]
    assert rhi.blend_state("alpha") in device.blend_states
    assert device.blend_states.array.shape == (2, 8)


def test_any_difference_on_any_target_makes_a_row():
    device, base = rhi.Device(), oracle.Blend.of("src-alpha", "dst")
    changes = {"src": "one", "dst": "one", "op": "subtract", "write_mask": "rgb"}
    changes |= {"alpha_src": "one", "alpha_dst": "one", "alpha_op": "subtract"}
    for target in range(8):
        for part, value in changes.items():
            blends = [base] * 8
            blends[target] = base._replace(**{part: value})
            device.create_pipeline(rig.place, rig.paint, blend=rig.state_of(*blends))
    assert len(device.blend_states) == 8 * len(changes)
    assert len({row.tobytes() for row in device.blend_states.array}) == 8 * len(changes)


def test_a_new_state_compiles_nothing(compiled):
    device, shader, image = rhi.Device(), unseen_shader(0.101), np.zeros((8, 8, 4), np.uint8)
    pictures = {draw(device, shader, "opaque").tobytes()}
    rhi.blend(image, image, "opaque", device=device)
    before = compiled()
    assert before > 0
    for op in ["subtract", "max", "logical-xor", "overlay"]:
        state = rhi.BlendState(op=op, src="dst-alpha", dst="src", write_mask="rgb")
        pictures.add(draw(device, shader, state).tobytes())
        rhi.blend(image, image, state, device=device)
    assert (compiled(), len(pictures)) == (before, 5)


@pytest.mark.parametrize(("tier", "seed", "promotions"), [("auto", 0.102, 1), ("never", 0.103, 0)])
def test_a_busy_state_is_promoted_and_keeps_its_bytes(compiled, tier, seed, promotions):
    device, shader = rhi.Device(specialize=tier), unseen_shader(seed)
    first = draw(device, shader, "alpha", size=1024, layers=3)
    before = compiled()
    for _ in range(5):
        assert np.array_equal(draw(device, shader, "alpha", size=1024, layers=3), first)
    assert compiled() - before == promotions


def test_always_compiles_each_state_at_once(compiled):
    device, shader = rhi.Device(specialize="always"), unseen_shader(0.104)
    draw(device, shader, "alpha")
    before = compiled()
    draw(device, shader, "additive")
    assert compiled() == before + 1
