"""Writes that share a commit are each as safe as with a commit of their own."""

import asyncio
import sqlite3

from comity.providers.call import Call
from comity.store.calls import SeatKey
from comity.store.folder import writing
from comity.store.request_log import RequestLog
from comity.store.usage import Terms
from comity.text.completion import Completion
from tests.running import column

SEAT, TERMS = SeatKey("job", 0, 0, "alpha"), Terms("model", 1, 1, 0.5)


def test_a_reply_is_committed_though_its_caller_is_cancelled_or_another_write_fails(tmp_path):
    async def write(log):
        await asyncio.gather(*(log.add_request(request, SEAT, TERMS) for request in (1, 2, 3)))
        assert column(tmp_path, "SELECT id FROM unanswered") == [1, 2, 3]
        replies = [
            asyncio.create_task(log.add_reply(request, SEAT, TERMS, number, Call(Completion(text))))
            for request, number, text in ((1, 0, "cancelled"), (2, 0, "twice"), (3, 1, "kept"))
        ]
        await asyncio.sleep(0)
        replies[0].cancel()
        outcomes = await asyncio.gather(*replies, return_exceptions=True)
        assert isinstance(outcomes[1], sqlite3.IntegrityError) and outcomes[2] is None
        assert column(tmp_path, "SELECT text FROM calls") == ["cancelled", "kept"]
        assert column(tmp_path, "SELECT id FROM unanswered") == [2]

    with writing(tmp_path) as folder:
        asyncio.run(write(RequestLog(folder)))
