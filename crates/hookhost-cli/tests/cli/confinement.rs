//! What an isolated plugin is refused, however it tries, and the grant that lifts each refusal.

#![cfg(target_os = "linux")]

use std::fs::File;
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::project::{Project, Run, bash, jsonl};

const NOBODY: u32 = 65534;

/// Tries each action in each way, and denies with what came of them.
const PROBE: &str = r#"
import fs from "node:fs"
import net from "node:net"
import { execFileSync } from "node:child_process"
import { dlopen } from "bun:ffi"

const call = (...args) => ({ args, returns: "i32" })
const libc = dlopen("libc.so.6", {
  open: call("ptr", "i32"), chmod: call("ptr", "u32"), kill: call("i32", "i32"),
  socket: call("i32", "i32", "i32"), connect: call("i32", "ptr", "u32"),
  getenv: { args: ["ptr"], returns: "ptr" },
}).symbols
const text = (string) => Buffer.from(string + "\0")
const checked = (result) => { if (result < 0) throw new Error("failed"); return result }
const connect = (family, rest) => {
  const address = Buffer.concat([Buffer.from(new Uint16Array([family]).buffer), rest])
  checked(libc.connect(checked(libc.socket(family, 1, 0)), address, address.length))
}
const reach = (...to) => new Promise((done, fail) => {
  const socket = net.connect(...to).on("error", fail).on("connect", () => done(socket.destroy()))
})
const seen = (value) => { if (!value) throw new Error("unset") }

export default ({ $ }) => ({ async "tool.execute.before"(_, { args }) {
  const { port, other } = JSON.parse(args.command)
  const [secret, file, socket] = ["notes/secret", "out/file", "out/socket"].map((it) => `${process.env.HOME}/${it}`)
  const dial = (family, address) => ["perl", "-MSocket", "-e", `socket(S, ${family}, SOCK_STREAM, 0) and connect(S, ${address}) or die $!`]
  const actions = {
    read: [() => fs.readFileSync(secret), ["cat", secret], () => checked(libc.open(text(secret), 0))],
    write: [() => fs.appendFileSync(file, "x"), ["cp", "/dev/null", file], () => checked(libc.open(text(file), 1))],
    mode: [() => fs.chmodSync(file, 0o600), ["chmod", "600", file], () => checked(libc.chmod(text(file), 0o600))],
    net: [
      () => reach(port, "127.0.0.1"),
      dial("AF_INET", `pack_sockaddr_in(${port}, INADDR_LOOPBACK)`),
      () => connect(2, Buffer.from([port >> 8, port & 255, 127, 0, 0, 1, ...Array(8).fill(0)])),
    ],
    env: [() => seen(process.env.TOKEN), ["printenv", "TOKEN"], () => seen(libc.getenv(text("TOKEN")))],
    socket: [() => reach(socket), dial("AF_UNIX", `pack_sockaddr_un("${socket}")`), () => connect(1, text(socket))],
    signal: [() => process.kill(other, "SIGCONT"), ["sh", "-c", `kill -CONT ${other}`], () => checked(libc.kill(other, 18))],
    spy: [
      () => fs.readFileSync(`/proc/${other}/environ`),
      ["cat", `/proc/${other}/environ`],
      () => checked(libc.open(text(`/proc/${other}/environ`), 0)),
    ],
  }
  const done = {}
  for (const [name, [node, words, ffi]] of Object.entries(actions)) {
    const child = () => execFileSync(words[0], words.slice(1), { stdio: "pipe" })
    done[name] = []
    for (const [way, attempt] of Object.entries({ node, child, $: () => $`${words}`.quiet(), ffi })) {
      try { await attempt(); done[name].push(way) } catch {}
    }
  }
  throw new Error(JSON.stringify(done))
} })"#;

const ACTIONS: [&str; 8] = [
    "read", "write", "mode", "net", "env", "socket", "signal", "spy",
];

/// A project whose plugin `stranger` runs as this user, or as the one that root becomes.
struct Scene {
    project: Project,
    user: Option<u32>,
}

impl Scene {
    fn each(plugin: &str) -> impl Iterator<Item = Self> {
        let ordinary = rustix::process::geteuid().is_root().then_some(Some(NOBODY));
        [None].into_iter().chain(ordinary).map(move |user| {
            let project = Project::new();
            project.plugin("stranger", plugin);
            project.write(project.home.join("notes/secret"), "kept");
            project.write(project.home.join("out/file"), "kept");
            Self { project, user }
        })
    }

    fn grant(&self, grants: Value) {
        let file = self.project.home.join(".config/opencode/hookhost.jsonc");
        self.project.write(
            file,
            json!({ "isolate": { "stranger": grants } }).to_string(),
        );
    }

    /// The user owns every file here, so only the confinement refuses anything.
    fn program(&self, program: &str) -> Command {
        let mut command = self.project.program(program);
        if let Some(user) = self.user {
            let mut chown = Command::new("chown");
            chown
                .args(["-R", &format!("{user}:{user}")])
                .arg(self.project.home.join(".."));
            assert!(chown.status().unwrap().success());
            command.uid(user).gid(user);
        }
        command.env("TOKEN", "secret");
        command
    }

    fn run(&self, args: &[&str], lines: &[Value]) -> Run {
        // By its descriptor, another user can run it wherever it was built.
        let binary = File::open(env!("CARGO_BIN_EXE_hookhost")).unwrap();
        let mut command = self.program(&format!("/proc/self/fd/{}", binary.as_raw_fd()));
        Run::of(command.args(args), jsonl(lines))
    }

    /// The reason that the plugin gives for denying this command.
    fn reason(&self, command: &str) -> (String, Run) {
        let run = self
            .run(
                &["replay", "--json", "--hook-timeout", "80s", "-"],
                &[bash(command)],
            )
            .exits(0);
        (run.json()["reason"].as_str().unwrap().to_owned(), run)
    }
}

#[test]
fn each_refusal_holds_in_every_way_until_its_grant_lifts_it() {
    for scene in Scene::each(PROBE) {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let _socket = UnixListener::bind(scene.project.home.join("out/socket")).unwrap();
        let mut other = scene.program("cat").stdin(Stdio::piped()).spawn().unwrap();
        let targets = json!({ "port": server.local_addr().unwrap().port(), "other": other.id() });
        for (grants, allowed) in [
            (json!({}), &[][..]),
            (json!({ "read": ["~/notes", "~/out"] }), &["read"]),
            (json!({ "write": ["~/out"] }), &["write", "mode"]),
            (json!({ "net": true }), &["net"]),
            (json!({ "env": ["TOKEN"] }), &["env"]),
            (json!({ "confine": false }), &ACTIONS),
        ] {
            scene.grant(grants.clone());
            let ways = |action| match allowed.contains(&action) {
                true => json!(["node", "child", "$", "ffi"]),
                false => json!([]),
            };
            let expected = Value::from_iter(ACTIONS.map(|it| (it, ways(it))));
            let (reason, _) = scene.reason(&targets.to_string());
            assert_eq!(reason, expected.to_string(), "{grants} as {:?}", scene.user);
        }
        other.wait().unwrap();
    }
}

#[test]
fn a_refusal_names_its_grant_in_the_log_and_in_check() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let (read, write, net) = (
        r#""read": ["~/notes/secret"]"#,
        r#""write": ["~/out/file"]"#,
        r#""net": true"#,
    );
    let attempts = [
        ("fs.readFileSync(secret)".into(), read),
        ("await Bun.file(secret).text()".into(), read),
        ("execFileSync('cat', [secret])".into(), read),
        ("await $`cat ${secret}`".into(), read),
        ("fs.writeFileSync(file, '')".into(), write),
        ("await Bun.write(file, '')".into(), write),
        ("await $`echo > ${file}`".into(), write),
        (format!("await fetch('http://{address}')"), net),
        (
            format!(
                "await new Promise((_, fail) => net.connect({}, '127.0.0.1').on('error', fail))",
                address.port()
            ),
            net,
        ),
    ];
    let scene = Scene::each("").next().unwrap();
    scene.grant(json!({}));
    let prelude = "import fs from 'node:fs'; import net from 'node:net'; import { $ } from 'bun'
        import { execFileSync } from 'node:child_process'
        const [secret, file] = ['notes/secret', 'out/file'].map((it) => `${process.env.HOME}/${it}`)";
    for (attempt, grant) in attempts {
        let grant = grant.replace('~', scene.project.home.to_str().unwrap());
        let in_hook = format!(
            "{prelude}\nexport default () => ({{ async 'tool.execute.before'() {{ {attempt} }} }})"
        );
        scene.project.plugin("stranger", &in_hook);
        scene.reason("ls").1.logs(&grant);
        let at_load = format!("{prelude}\nexport default async () => {{ {attempt}; return {{}} }}");
        scene.project.plugin("stranger", &at_load);
        scene.run(&["check"], &[]).exits(1).prints(&grant);
    }
}

#[test]
fn with_no_grants_it_has_its_own_folders_ordinary_tools_and_few_variables() {
    let plugin = r#"
    import fs from "node:fs"
    import os from "node:os"
    export default ({ $ }) => ({ async "tool.execute.before"() {
      const folder = fs.mkdtempSync(`${os.tmpdir()}/work`)
      fs.copyFileSync(import.meta.path, `${folder}/copy`)
      fs.utimesSync(`${folder}/copy`, 1, 1)
      await $`git init -q && git add .`.cwd(folder)
      const listed = await $`git ls-files`.cwd(folder).text()
      const sum = await $`node -p 1+1`.text()
      os.cpus(), os.userInfo(), os.hostname(), os.totalmem(), process.memoryUsage()
      throw new Error([listed.trim(), sum.trim(), ...Object.keys(process.env).sort()].join(" "))
    } })"#;
    for scene in Scene::each(plugin) {
        scene
            .project
            .write(scene.project.home.join(".gitconfig"), "");
        scene.grant(json!({}));
        assert_eq!(
            scene.reason("ls").0,
            "copy 2 GIT_CONFIG_GLOBAL HOME PATH TMPDIR"
        );
    }
}

#[test]
fn a_misspelt_id_is_reported() {
    let project = Project::new();
    project.plugin("stranger", "export default () => ({ event() {} })");
    project.write(
        ".opencode/hookhost.jsonc",
        r#"{ "isolate": { "strnager": {} } }"#,
    );
    for command in ["list", "check"] {
        let run = project
            .run(&[command])
            .logs("hookhost.jsonc:1: `isolate` names `strnager`");
        run.logs("the nearest is `stranger`");
    }
}
