//! A tight client for the Bun process: blocking pipes, one write and one read for each call.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use hookhost::{Object, Payload};

use crate::fixtures::{Project, provided, source};

pub(crate) struct Sidecar {
    child: Child,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
    line: Vec<u8>,
}

impl Sidecar {
    pub(crate) fn start(project: &Project) -> Self {
        let mut bun = Command::new(provided("HOOKHOST_BENCH_BUN"));
        bun.arg(source("sidecar.ts"))
            .args(&project.plugins)
            .env_clear()
            .env("HOME", project.home.path());
        let mut child = bun
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        Self {
            child,
            stdin,
            stdout: BufReader::with_capacity(1 << 16, stdout),
            line: Vec::new(),
        }
    }

    pub(crate) fn call(&mut self, payload: &Payload) -> Object {
        self.line.clear();
        serde_json::to_writer(
            &mut self.line,
            &(payload.kind().name(), payload.input(), payload.output()),
        )
        .unwrap();
        self.line.push(b'\n');
        self.stdin.write_all(&self.line).unwrap();
        self.line.clear();
        self.stdout.read_until(b'\n', &mut self.line).unwrap();
        serde_json::from_slice(&self.line).unwrap()
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
