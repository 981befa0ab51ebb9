//! An npm registry on loopback. It needs `base64`, `flate2`, `serde_json`, `sha2` and `tar`.
#![allow(
    dead_code,
    reason = "each test target that includes this file uses a part of it"
)]

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

/// How to answer a path instead of serving it.
#[derive(Clone)]
pub(crate) enum Fault {
    Status(u16),
    /// This status once, then the real answer.
    StatusOnce(u16),
    /// A 429 with this `Retry-After` once, then the real answer.
    ThrottleOnce(String),
    /// The real answer, after this long.
    Delay(Duration),
    /// A stall once, then the real answer.
    StallOnce,
    Redirect(String),
    /// No answer until the client leaves.
    Stall,
    /// A body of this many bytes every 20 ms, without end.
    Drip(usize),
    /// Half of the announced body.
    Truncate,
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// As sent: a full URL when the registry is used as a proxy.
    pub(crate) target: String,
    pub(crate) authorization: Option<String>,
    pub(crate) referer: Option<String>,
    /// It asks for the short form of a document, which has no dates.
    is_brief: bool,
}

#[derive(Default)]
struct State {
    packuments: HashMap<String, Value>,
    files: HashMap<String, Vec<u8>>,
    faults: HashMap<String, Fault>,
    authorization: Option<String>,
    requests: Vec<Request>,
    abandoned: usize,
}

#[derive(Clone)]
pub(crate) struct Registry {
    url: String,
    state: Arc<Mutex<State>>,
}

impl Registry {
    pub(crate) fn start() -> Self {
        Self::start_with("http", |stream| stream)
    }

    /// Starts a registry whose connections pass through `wrap`, which may add TLS.
    pub(crate) fn start_with<S: Read + Write + Send + 'static>(
        scheme: &str,
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{scheme}://{}/", listener.local_addr().unwrap());
        let registry = Self {
            url,
            state: Arc::default(),
        };
        let server = registry.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, stream) = (server.clone(), wrap(stream));
                std::thread::spawn(move || server.answer(stream));
            }
        });
        registry
    }

    /// The address, with a trailing slash.
    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    /// Publishes a package as `latest`, and returns the path of its tarball.
    pub(crate) fn publish(&self, manifest: Value, files: &[(&str, &str)]) -> String {
        let bytes = tarball(&manifest, files);
        self.publish_tarball(manifest, bytes)
    }

    pub(crate) fn publish_tarball(&self, mut manifest: Value, bytes: Vec<u8>) -> String {
        let [name, version] =
            ["name", "version"].map(|key| manifest[key].as_str().unwrap().to_owned());
        let path = format!("{name}/-/{version}.tgz");
        let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&bytes)));
        manifest["dist"] =
            json!({ "tarball": format!("{}{path}", self.url), "integrity": integrity });
        self.serve(&path, bytes);
        self.edit(&name, |packument| {
            packument["versions"][&version] = manifest;
            packument["dist-tags"]["latest"] = json!(version);
        });
        path
    }

    /// Changes the document that lists a package's versions and tags.
    pub(crate) fn edit(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let mut state = self.state.lock().unwrap();
        change(
            state
                .packuments
                .entry(name.to_owned())
                .or_insert_with(|| json!({ "name": name })),
        );
    }

    /// Serves `bytes` at `path`, which has no leading slash, and returns the URL.
    pub(crate) fn serve(&self, path: &str, bytes: Vec<u8>) -> String {
        self.state
            .lock()
            .unwrap()
            .files
            .insert(path.to_owned(), bytes);
        format!("{}{path}", self.url)
    }

    /// Spoils a package's name or a tarball's path.
    pub(crate) fn fail(&self, path: &str, fault: Fault) {
        self.state
            .lock()
            .unwrap()
            .faults
            .insert(path.to_owned(), fault);
    }

    pub(crate) fn heal(&self) {
        self.state.lock().unwrap().faults.clear();
    }

    /// Answers 401 to any request without this `Authorization` header.
    pub(crate) fn require(&self, authorization: &str) {
        self.state.lock().unwrap().authorization = Some(authorization.to_owned());
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    /// How many clients gave up on a stalled request.
    pub(crate) fn abandoned(&self) -> usize {
        self.state.lock().unwrap().abandoned
    }

    fn answer(&self, mut stream: impl Read + Write) -> io::Result<()> {
        let request = read_request(&mut stream)?;
        let path = request
            .target
            .splitn(
                if request.target.starts_with('/') {
                    2
                } else {
                    4
                },
                '/',
            )
            .last();
        let path = path
            .unwrap_or_default()
            .replace("%2f", "/")
            .replace("%2F", "/");

        let mut state = self.state.lock().unwrap();
        let refused = state.authorization.is_some() && state.authorization != request.authorization;
        let is_brief = request.is_brief;
        state.requests.push(request);
        let fault = if refused {
            Some(Fault::Status(401))
        } else {
            state.faults.get(&path).cloned()
        };
        if let Some(Fault::StatusOnce(_) | Fault::ThrottleOnce(_) | Fault::StallOnce) = fault {
            state.faults.remove(&path);
        }
        let packument = state.packuments.get(&path).cloned().map(|mut packument| {
            if is_brief {
                packument.as_object_mut().unwrap().remove("time");
            }
            packument.to_string().into_bytes()
        });
        let body = state.files.get(&path).cloned().or(packument);
        drop(state);
        if let Some(Fault::Delay(time)) = fault {
            std::thread::sleep(time);
        }

        let mut head = |status: u16, header: String| {
            write!(
                stream,
                "HTTP/1.1 {status} X\r\nconnection: close\r\n{header}\r\n\r\n"
            )
        };
        let length = |bytes: usize| format!("content-length: {bytes}");
        match (fault, body) {
            (Some(Fault::Status(status) | Fault::StatusOnce(status)), _) => {
                head(status, length(0))?
            }
            (Some(Fault::Redirect(to)), _) => {
                head(302, format!("location: {to}\r\n{}", length(0)))?
            }
            (Some(Fault::ThrottleOnce(until)), _) => {
                head(429, format!("retry-after: {until}\r\n{}", length(0)))?
            }
            (Some(Fault::Stall | Fault::StallOnce), _) => {
                let _ = stream.read(&mut [0]);
                self.state.lock().unwrap().abandoned += 1;
            }
            (Some(Fault::Drip(bytes)), _) => {
                head(200, length(1 << 29))?;
                loop {
                    stream.write_all(&vec![b' '; bytes])?;
                    std::thread::sleep(Duration::from_millis(20));
                }
            }
            (_, None) => head(404, length(0))?,
            (fault, Some(body)) => {
                head(200, length(body.len()))?;
                stream.write_all(
                    &body[..if matches!(fault, Some(Fault::Truncate)) {
                        body.len() / 2
                    } else {
                        body.len()
                    }],
                )?;
            }
        }
        stream.flush()
    }
}

fn read_request(stream: impl Read) -> io::Result<Request> {
    let lines = BufReader::new(stream)
        .lines()
        .take_while(|line| !matches!(line, Ok(line) if line.is_empty()));
    let lines = lines.collect::<io::Result<Vec<_>>>()?;
    let target = lines
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .ok_or(io::ErrorKind::InvalidData)?;
    let header = |wanted: &str| {
        let mut headers = lines.iter().filter_map(|line| line.split_once(": "));
        let header = headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        header.map(|(_, value)| value.to_owned())
    };
    Ok(Request {
        target: target.to_owned(),
        authorization: header("authorization"),
        referer: header("referer"),
        is_brief: header("accept").is_some_and(|it| it.contains("npm.install-v1")),
    })
}

/// A package's tarball. The paths are written unchecked, so a test can make a hostile one.
pub(crate) fn tarball(manifest: &Value, files: &[(&str, &str)]) -> Vec<u8> {
    let manifest = manifest.to_string();
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    for (path, content) in [("package.json", manifest.as_str())].iter().chain(files) {
        let path = format!("package/{path}");
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}
