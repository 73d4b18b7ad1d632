#!/usr/bin/env python3
"""Runs the commands of the manual's pages, each page in a folder and a shell of its own.

In a `console` block, a line that begins with `$ ` is a command, and the lines after it are its output. Each
command must succeed, and its output must begin as the page says, but for numbers and ids. A block whose first
line is a comment with a file's name is saved as that file.

Usage: guides_test.py [--update] FOLDER_OF_THE_PROGRAMS PAGE...
"""

import argparse
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
PORTS = ("50051", "50052", "8080", "8081", "8082")
END = "-- the end of a command --"


def swap_ports(text: str, ports: dict[str, str]) -> str:
    return re.sub(r"(?<=:)\d+\b", lambda port: ports.get(port[0], port[0]), text)


def free_ports() -> dict[str, str]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in PORTS]
    ports = {port: str(held.getsockname()[1]) for port, held in zip(PORTS, sockets)}
    for held in sockets:
        held.close()
    return ports


def prepare(page: str, folder: Path) -> None:
    (folder / "client").symlink_to(ROOT / "client")
    if "from 0.1.0" in page.partition("\n")[0]:
        shutil.copytree(ROOT / "tests/formats/0.1.0/sqlite", folder / "banditd-data")
    for _, block in BLOCK.findall(page):
        if name := re.match(r"# ([\w-]+\.\w+)\n", block):
            (folder / name[1]).write_text(block)


def run(commands: list[str], folder: Path, programs: Path) -> list[str]:
    """Returns each command's output. A server's log goes to a file, and the servers end with the shell."""
    ports = free_ports()
    lines = ["set -e", "trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT"]
    for command in commands:
        if re.match(r"banditd (?!.*--listen).*&$", command, re.S):
            command = command.replace("banditd", "banditd --listen 127.0.0.1:50051", 1)
        lines += [re.sub(r"&$", ">>servers.log 2>&1 &", swap_ports(command, ports)), f"echo '{END}'"]
    shell = ["bash", "-c", "\n".join(lines)]
    if any("postgresql://" in command for command in commands):
        shell = ["pg_virtualenv", "-t", "bash", "-c", f"echo '{END}'; exec \"$@\"", "-", *shell]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BANDITD_")}
    environment |= {"PATH": f"{programs}:{os.environ['PATH']}", "no_proxy": "127.0.0.1,localhost",
                    "BANDITD_SERVER": f"127.0.0.1:{ports['50051']}"}
    with subprocess.Popen(shell, cwd=folder, env=environment, text=True, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          start_new_session=True) as process:
        try:
            text = process.communicate(timeout=600)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            text = process.communicate()[0]
    *outputs, rest = swap_ports(text, {free: port for port, free in ports.items()}).split(END + "\n")
    if shell[0] == "pg_virtualenv":
        outputs = outputs[1:]
    if len(outputs) < len(commands):
        logs = "".join(log.read_text() for log in folder.glob("servers.log"))
        sys.exit(f"This failed: {commands[len(outputs)]}\n{rest}\n{logs}")
    return [re.sub(r"[ \r]*\n", "\n", output.rstrip() + "\n").lstrip("\n") for output in outputs]


def shape(output: str) -> list[str]:
    """Returns the words of the first line, without the parts that differ from run to run."""
    return re.sub(r"[\w-]{40,}|\d[\d,.]*", "#", output.partition("\n")[0]).split()


def check(path: Path, programs: Path, update: bool) -> None:
    page = path.read_text()
    steps = [step for block in BLOCK.finditer(page) if block[1] == "console"
             for step in COMMAND.finditer(page, *block.span(2))]
    if not steps:
        sys.exit(f"{path} has no commands")
    with tempfile.TemporaryDirectory() as folder:
        prepare(page, Path(folder))
        outputs = run([step[1] for step in steps], Path(folder), programs)
    for step, output in reversed(list(zip(steps, outputs))):
        if not update and shape(output) != shape(step[2]):
            sys.exit(f"{path}: {step[1]}\nprinted\n{output}in place of\n{step[2]}")
        page = page[:step.start(2)] + output + page[step.end(2):]
    if update:
        path.write_text(page)
    print(f"{path}: {len(steps)} commands")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--update", action="store_true", help="write the real output into the pages")
    parser.add_argument("programs", type=Path)
    parser.add_argument("pages", type=Path, nargs="+")
    arguments = parser.parse_args()
    for page in arguments.pages:
        check(page, arguments.programs.resolve(), arguments.update)


if __name__ == "__main__":
    main()
