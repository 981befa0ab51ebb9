//! Bun's APIs. Each script in `bun/` runs under real Bun and as a plugin, and must give the same.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use hookhost::tools::ToolRequest;
use serde_json::{Value, json};

use crate::project::{Project, bash, eventually, logs, read};

/// Scripts use the working directory and the environment, which tests share. So a test starts
/// itself again in a process of its own, with this variable naming the file for its report.
const REPORT: &str = "HOOKHOST_TEST_REPORT";

macro_rules! same_as_bun {
    ($($script:ident),*) => {$(
        #[tokio::test]
        async fn $script() {
            match env::var_os(REPORT) {
                Some(report) => run_as_plugin(stringify!($script), report.as_ref()).await,
                None => compare(stringify!($script)),
            }
        }
    )*};
}

same_as_bun!(ffi, file, glob, hash, intl, serve, spawn, sqlite, utilities);

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn imports(script: &str) -> String {
    let [observe, cases] =
        ["observe", script].map(|name| json!(in_crate(&format!("tests/host/bun/{name}.js"))));
    format!("import {{ observe }} from {observe};\nimport cases from {cases};\n")
}

async fn run_as_plugin(script: &str, report: &Path) {
    let plugin = "export default () => ({ tool: { observe: { description: '', args: {}, execute: () => observe(cases) } } });";
    let project = Project::with_plugin("cases", &(imports(script) + plugin));
    let host = project.host().await;
    fs::write(report, read(&host, "observe").await.to_string()).unwrap();
    host.shutdown().await;
}

/// The results that `command` reports when it starts in an empty folder.
fn results(command: &mut Command) -> serde_json::Map<String, Value> {
    let project = Project::new();
    let report = project.home.join("report.json");
    let output = command
        .current_dir(&project.root)
        .env_clear()
        .envs([("HOME", &project.home), (REPORT, &report)])
        .env("PATH", env::var_os("PATH").unwrap())
        .env("TZ", "Asia/Tokyo")
        .output()
        .expect("`cargo xtask test` installs Bun");
    let printed = [output.stdout, output.stderr].concat();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&printed)
    );
    let report: Value = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
    assert_eq!(
        report["broken"],
        json!({}),
        "in {:?}",
        command.get_program()
    );
    report["results"].as_object().unwrap().clone()
}

fn compare(script: &str) {
    let main =
        format!("await Bun.write(process.env.{REPORT}, await observe(cases)); process.exit();");
    let bun = in_crate("../../tools/node_modules/.bin/bun");
    let expected = results(
        Command::new(bun)
            .args(["--no-install", "--eval"])
            .arg(imports(script) + main.as_str()),
    );
    let found = results(
        Command::new(env::current_exe().unwrap()).args(["--exact", &format!("bun::{script}")]),
    );
    assert!(!expected.is_empty());
    for (case, result) in &expected {
        assert_eq!(found[case].to_string(), result.to_string(), "{case}");
    }
}

#[tokio::test]
async fn feature_detection_tells_the_truth() {
    let project = Project::with_plugin(
        "detect",
        r#"const seen = (name) => [Boolean(Bun[name]), typeof Bun[name], name in Bun, Object.keys(Bun).includes(name)];
        export default () => ({
          tool: { seen: { description: "", args: {}, execute: () => JSON.stringify([seen("build"), seen("which")]) } },
        });"#,
    );
    let expected = json!([
        [false, "undefined", false, false],
        [true, "function", true, true]
    ]);
    assert_eq!(read(&project.host().await, "seen").await, expected);
}

#[tokio::test]
async fn a_missing_api_fails_with_its_name() {
    let uses = [
        ("new Bun.Transpiler()", "Bun.Transpiler"),
        ("Bun.password.hash('x')", "Bun.password"),
        (
            "const { color: paint } = globalThis.Bun;\npaint('red')",
            "Bun.color",
        ),
        (
            "new (require('bun:sqlite').Database)().fileControl(10, 0)",
            "Database.fileControl",
        ),
        ("Bun.spawn(['true'], { ipc() {} })", "\"ipc\""),
        ("import { build } from 'bun'; build()", "build"),
        ("import { heapSize } from 'bun:jsc'; heapSize()", "bun:jsc"),
    ];
    let project = Project::new();
    for (index, (code, _)) in uses.iter().enumerate() {
        project.plugin(
            &format!("use{index}"),
            &format!("{code};\nexport default () => ({{}});"),
        );
    }
    let plugins = project.builder().build().await.unwrap().plugins();
    assert_eq!(plugins.len(), uses.len());
    for (plugin, (_, name)) in plugins.into_iter().zip(uses) {
        let error = plugin.error.unwrap();
        assert!(error.contains(name), "{error}");
    }
}

#[tokio::test]
async fn hooks_and_tools_name_a_missing_api_and_other_errors_do_not() {
    let project = Project::with_plugin(
        "late",
        r#"export default () => ({
          "tool.execute.before": () => Bun.secrets.get({}),
          tool: {
            render: { description: "", args: {}, execute: () => Bun.markdown.html("") },
            own: { description: "", args: {}, execute: () => { if (!Bun.color) throw new Error("no colour") } },
          },
        });"#,
    );
    let host = project.host().await;
    let failure = async |tool| {
        host.call_tool(ToolRequest::new(tool, json!({})))
            .await
            .unwrap_err()
            .to_string()
    };
    assert!(
        bash(&host, "ls")
            .await
            .reason
            .unwrap()
            .contains("hookhost does not provide Bun.secrets")
    );
    assert!(
        failure("render")
            .await
            .contains("hookhost does not provide Bun.markdown")
    );
    assert!(!failure("own").await.contains("Bun."));
}

#[tokio::test]
async fn standard_streams_are_the_plugins_log() {
    let project = Project::with_plugin(
        "bun-streams",
        r#"export default async () => {
          await Bun.write(Bun.stdout, `input: [${await Bun.stdin.text()}]\n`);
          Bun.spawnSync(["echo", "blocking child"], { stdout: "inherit" });
          await Bun.spawn(["sh", "-c", "cat; echo inheriting child >&2"], { stdin: "inherit" }).exited;
          return {};
        };"#,
    );
    let _host = project.host().await;
    let logged = |text| logs("bun-streams").iter().any(|line| line.ends_with(text));
    eventually(async || {
        ["input: []", "blocking child", "inheriting child"]
            .into_iter()
            .all(logged)
    })
    .await;
}
