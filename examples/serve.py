"""Asks a project's plugins about two commands. Usage: python3 serve.py [path to hookhost]"""

import json
import subprocess
import sys

program = sys.argv[1] if len(sys.argv) > 1 else "hookhost"
host = subprocess.Popen([program, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def send(**message):
    host.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    host.stdin.flush()


def request(method, **params):
    send(id=1, method=method, params=params)
    for message in map(json.loads, host.stdout):
        if "result" in message:
            return message["result"]
        if "error" in message:
            raise RuntimeError(message["error"]["message"])
        if message["method"] == "log":
            print("[{plugin}] {message}".format(**message["params"]), file=sys.stderr)
        elif message["params"].get("operation") == "session.list":
            send(id=message["id"], result=[{"id": "demo"}])
        elif "id" in message:  # Leave any other call to hookhost.
            send(id=message["id"], error={"code": -32601, "message": "not handled"})
    raise RuntimeError("hookhost ended")


for command in ["ls", "rm -rf build"]:
    answer = request(
        "dispatch",
        hook="tool.execute.before",
        input={"tool": "bash", "sessionID": "demo", "callID": "1"},
        output={"args": {"command": command}},
    )
    print(f"{command}: {answer['decision']} {answer.get('reason', '')}".strip())

request("shutdown")
host.wait()
