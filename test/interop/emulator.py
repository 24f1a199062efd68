"""A bucket emulator on loopback, with the proxy that counts, delays and breaks requests."""

import json
import os
import subprocess
import urllib.request
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from pyarrow import fs

ROOT = Path(__file__).resolve().parents[2]
KINDS = ("s3", "azblob", "gs")


def request(method: str, url: str, body: bytes | None = None) -> bytes:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, body, method=method), None, 30) as got:
        return bytes(got.read())


@dataclass(frozen=True)
class Emulator:
    url: str
    # With env a program reaches the server directly, and with proxy_env through the proxy.
    env: dict[str, str]
    proxy_env: dict[str, str]
    proxy: str

    def set_faults(self, **faults: float) -> None:
        """Replaces the proxy's faults, and clears its counts."""
        request("PUT", f"{self.proxy}/_proxy/faults", json.dumps(faults).encode())

    def counts(self) -> dict[str, int]:
        return dict(json.loads(request("GET", f"{self.proxy}/_proxy/counts")))

    def put(self, objects: Mapping[str, str | bytes]) -> None:
        """Writes objects, which are named by their URLs."""
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self._put, objects, objects.values()))

    def _put(self, url: str, content: str | bytes) -> None:
        path = url.partition("://")[2]
        body = content.encode() if isinstance(content, str) else content
        if host := self.env.get("STORAGE_EMULATOR_HOST"):
            bucket, _, name = path.partition("/")
            query = f"uploadType=media&name={quote(name)}"
            request(
                "POST", f"http://{host}/upload/storage/v1/b/{bucket}/o?{query}", body
            )
            return
        with self._files.open_output_stream(path, compression=None) as stream:
            stream.write(body)

    @cached_property
    def _files(self) -> fs.FileSystem:
        if self.url.startswith("s3:"):
            return fs.S3FileSystem(
                endpoint_override=self.env["AWS_ENDPOINT_URL"],
                access_key=self.env["AWS_ACCESS_KEY_ID"],
                secret_key=self.env["AWS_SECRET_ACCESS_KEY"],
                region=self.env["AWS_REGION"],
                allow_delayed_open=True,
            )
        return fs.AzureFileSystem(
            self.env["AZURE_STORAGE_ACCOUNT"],
            account_key=self.env["AZURE_STORAGE_KEY"],
            blob_storage_authority=self.env["AZURE_STORAGE_DOMAIN"],
            dfs_storage_authority=self.env["AZURE_STORAGE_DOMAIN"],
            blob_storage_scheme="http",
            dfs_storage_scheme="http",
        )


@contextmanager
def start(kind: str) -> Iterator[Emulator]:
    # Without this, pyarrow's S3 client asks the network which machine it is on.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ.setdefault("DELTALOAD_SERVERS", str(ROOT / ".cache" / "servers"))
    # With the Makefile's tag, what it has compiled is used again.
    command = ["go", "run", "-tags=disable_grpc_modules,interop"]
    command += ["./test/servers/serve", kind]
    # The server stops when its standard input closes.
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        settings = server.stdout and server.stdout.readline()
        if not settings:
            raise RuntimeError(
                f"the {kind} server did not start; run test/servers/install.sh .cache/servers"
            )
        yield Emulator(**json.loads(settings))
