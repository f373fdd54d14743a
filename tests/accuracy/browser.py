"""Drives a headless Chromium through its debugging pipe, with real keys and clicks."""
import base64
import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Iterator

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40}
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Page:
    def __init__(self, commands: int, answers: int) -> None:
        self.commands, self.answers = commands, answers
        self.unread, self.session, self.number = b"", "", 0
        self.events: list[dict[str, Any]] = []
        target = self.send("Target.createTarget", url="about:blank")
        self.send("Browser.grantPermissions",
                  permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
        self.session = self.send("Target.attachToTarget", flatten=True, **target)["sessionId"]
        self.send("Page.enable")
        self.send("Runtime.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            if not (more := os.read(self.answers, 1 << 20)):
                raise SystemExit("Chromium has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        if "error" in message or message.get("method") == "Runtime.exceptionThrown":
            raise SystemExit(f"Chromium says {message}")
        self.events.append(message)
        return message

    def send(self, method: str, **parameters: Any) -> Any:
        self.number += 1
        session = {"sessionId": self.session} if self.session else {}
        os.write(self.commands, json.dumps(
            {"id": self.number, "method": method, "params": parameters,
             **session}).encode() + b"\0")
        while (message := self.receive()).get("id") != self.number:
            pass
        return message["result"]

    def value(self, expression: str) -> Any:
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        if "exceptionDetails" in answer:
            raise SystemExit(f"{expression}: {answer['result']}")
        return answer["result"].get("value")

    def text(self, selector: str) -> str:
        return str(self.value(f"document.querySelector({json.dumps(selector)}).textContent"))

    def open(self, path: str, width: int = 1366, height: int = 680) -> None:
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.events.clear()
        self.send("Page.navigate", url=Path(path).resolve().as_uri())
        while not any(one.get("method") == "Page.loadEventFired" for one in self.events):
            self.receive()
        self.value(PAINTED)

    def press(self, *keys: str) -> None:
        for key in keys:
            text = key if len(key) == 1 else "\r" * (key == "Enter")
            for kind in "keyDown", "keyUp":
                self.send("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))
        self.value(PAINTED)

    def search(self, text: str) -> str:
        """From the graph, and back to it."""
        self.press("/")
        self.send("Input.insertText", text=text)
        self.press("Escape")
        return self.text("#matched")

    def click(self, x: float, y: float) -> None:
        for kind in "mouseMoved", "mousePressed", "mouseReleased":
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.value(PAINTED)

    def cpu_seconds(self) -> float:
        """Of all the browser's processes."""
        session, self.session = self.session, ""
        processes = self.send("SystemInfo.getProcessInfo")["processInfo"]
        self.session = session
        return float(sum(one["cpuTime"] for one in processes))

    def save_picture(self, path: str) -> None:
        Path(path).write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))


@contextlib.contextmanager
def new_page() -> Iterator[Page]:
    """Chromium reads descriptor 3, and writes 4."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        raise SystemExit("Chromium is not installed")
    (its_input, commands), (answers, its_output) = os.pipe(), os.pipe()
    ends = [fcntl.fcntl(one, fcntl.F_DUPFD, 10) for one in (its_input, its_output)]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *FLAGS, f"--user-data-dir={profile}",
                   *["--no-sandbox"] * (os.geteuid() == 0)]
        with subprocess.Popen(["bash", "-c", f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}', "bash",
                               *command], pass_fds=ends,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            for end in its_input, its_output, *ends:
                os.close(end)
            try:
                yield Page(commands, answers)
            finally:
                os.close(commands)
                os.close(answers)
