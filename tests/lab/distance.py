"""A proxy on loopback that makes one of the lab's servers seem far away."""

import asyncio
import threading
from contextlib import suppress


class Distance:
    """Passes TCP bytes on, half a round trip late in each direction.

    TLS goes through it, so a handshake takes as long as on a network. A new connection waits one
    round trip more, for TCP's own handshake.
    """

    def __init__(self, port, seconds=0.0):
        self._port, self.seconds = port, seconds
        self.connections = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._server = self._run(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.server = f"https://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    def __exit__(self, *_):
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _stop(self):
        self._server.close()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    async def _serve(self, reader, writer):
        self.connections += 1
        await asyncio.sleep(self.seconds)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))

    async def _carry(self, reader, writer):
        under_way = asyncio.Queue()

        async def deliver():
            with suppress(OSError):
                while True:
                    due, chunk = await under_way.get()
                    await asyncio.sleep(due - self._loop.time())
                    if not chunk:
                        break
                    writer.write(chunk)
                    await writer.drain()
            writer.close()

        delivering = asyncio.create_task(deliver())
        with suppress(OSError):
            while chunk := await reader.read(1 << 20):
                under_way.put_nowait((self._loop.time() + self.seconds / 2, chunk))
        under_way.put_nowait((self._loop.time() + self.seconds / 2, b""))
        await delivering
