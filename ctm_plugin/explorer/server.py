"""`serve`, which runs the explorer with uvicorn."""

import gc
import socket
from collections.abc import Iterable

import uvicorn

from ctm_plugin.exceptions import InputError
from ctm_plugin.explorer.app import create_app
from ctm_plugin.explorer.security import check_access_settings
from ctm_plugin.text import Pipeline
from ctm_plugin.utils import PathLike, check_integer, format_value, log_status


def serve(
    model: PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    hosts: Iterable[str] = (),
    time: str | None = None,
    nlp: Pipeline | None = None,
) -> None:
    """Serve the app of `create_app` over HTTP until Ctrl-C.

    Parameters
    ----------
    model : str or path
        The directory of a saved model or of exported topics.
    host : str, default="127.0.0.1"
        The address to listen on. Any but a loopback address needs `token`.
    port : int, default=8000
        The TCP port. 0 selects a free one.
    token : str, optional
        A secret of 16 or more printable ASCII characters, without spaces. If it is set, every
        request needs it as a bearer token, or needs the cookie from the sign-in page.
    hosts : list of str, optional
        Accepted values of the Host header, in addition to `host` and the loopback names. They
        need `token`.
    time : str, optional
        The metadata column for trends. By default, a column of dates or one named like "year".
    nlp : spacy.Language, optional
        The training pipeline, which a model of lemmas or of custom tokens needs for new text.

    Examples
    --------
    >>> from ctm_plugin.explorer import serve
    >>> lda.save("model")
    >>> serve("model", port=8000)  # doctest: +SKIP
    """
    hosts = [host, *hosts]
    check_access_settings(token, hosts)  # Before any socket is opened.
    with _open_listener(host, check_integer("port", port, 0, 65535)) as listener:
        app = create_app(model, token=token, hosts=hosts, time=time, nlp=nlp)
        gc.freeze()  # Otherwise full collections traverse every id and title during requests.
        url_host = f"[{host}]" if listener.family == socket.AF_INET6 else host
        bound_port = listener.getsockname()[1]
        log_status(f"Open http://{url_host}:{bound_port}/ in a browser. Ctrl-C stops.")
        # There is no access log, because URLs contain user ids and queries.
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, server_header=False, ws="none"
        )
        uvicorn.Server(config).run([listener])


def _open_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {format_value(host)}, port {port}: {error.strerror}. "
            "Choose another --port."
        ) from error
    # Connections inherit this. Without it, each response waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
