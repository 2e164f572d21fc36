import asyncio

from tornado import httpserver, netutil, web


async def serve(command):
    """Answer `PUT /SESSION` with `await command(session, body)`, for ever."""

    class Handler(web.RequestHandler):
        async def put(self, session):
            self.write(await command(session, self.request.body.decode()))

    sockets = netutil.bind_sockets(0, "127.0.0.1")
    application = web.Application([("/(.*)", Handler)], log_function=lambda handler: None)
    httpserver.HTTPServer(application).add_sockets(sockets)
    print(f"address 127.0.0.1:{sockets[0].getsockname()[1]}", flush=True)
    await asyncio.Event().wait()
