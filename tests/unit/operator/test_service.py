import asyncio
import logging

from nodeward_operator.service import log_loop_error


def test_a_connections_error_is_left_to_its_request_and_any_other_is_logged(caplog):
    async def report_both():
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(log_loop_error)
        closed = {"exception": RuntimeError("the handler is closed"), "transport": None}
        loop.call_exception_handler({"message": "Fatal error on SSL protocol", **closed})
        loop.call_exception_handler({"message": "a callback failed", "exception": KeyError()})

    with caplog.at_level(logging.INFO):
        asyncio.run(report_both())

    assert caplog.messages == ["a callback failed"]
