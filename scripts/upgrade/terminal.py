"""A client on a terminal of its own."""

import os
import subprocess
import termios


class Terminal:
    def __init__(self, command: list[str]) -> None:
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (24, 80))
        command = ["setsid", "--ctty", *command]
        self.client = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        self.unread = b""

    def type(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def expect(self, text: str) -> None:
        try:
            while text.encode() not in self.unread:
                self.unread += os.read(self.master, 65536)
        except OSError as cause:
            raise AssertionError(f"expected {text!r}, got {self.unread!r}") from cause
        self.unread = self.unread.partition(text.encode())[2]
