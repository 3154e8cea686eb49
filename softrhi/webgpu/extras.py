"""The stand-in for `wgpu.backends.wgpu_native.extras`."""

from typing import Any, NoReturn

from softrhi.webgpu.errors import UnsupportedError


def multi_draw_indirect(encoder: Any, buffer: Any, *, offset: int = 0, count: int) -> None:
    encoder._draw_indirect("multi_draw_indirect", buffer, offset, count)


def multi_draw_indexed_indirect(encoder: Any, buffer: Any, *, offset: int = 0, count: int) -> None:
    encoder._draw_indirect("multi_draw_indexed_indirect", buffer, offset, count)


def multi_draw_indirect_count(encoder: Any, buffer: Any, **arguments: Any) -> None:
    _counted("multi_draw_indirect_count", encoder, buffer, **arguments)


def multi_draw_indexed_indirect_count(encoder: Any, buffer: Any, **arguments: Any) -> None:
    _counted("multi_draw_indexed_indirect_count", encoder, buffer, **arguments)


def _counted(
    call: str,
    encoder: Any,
    buffer: Any,
    *,
    offset: int = 0,
    count_buffer: Any,
    count_buffer_offset: int = 0,
    max_count: int,
) -> None:
    counter = encoder._indirect_range(call, count_buffer, count_buffer_offset, 4)
    encoder._draw_indirect(call, buffer, offset, max_count, counter)


def set_instance_extras(*arguments: object, **options: object) -> None:
    """These choose among native drivers and compilers, so none applies."""


def _refuse(*arguments: object, **options: object) -> NoReturn:
    raise UnsupportedError("wgpu_native.extras", "timestamps, pipeline statistics or tracing")


write_timestamp = create_statistics_query_set = request_device_sync = _refuse
begin_pipeline_statistics_query = end_pipeline_statistics_query = _refuse
