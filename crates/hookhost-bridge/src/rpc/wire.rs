//! JSON-RPC 2.0 messages, one to a line.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(super) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(super) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(super) const HOST_ERROR: i64 = -32000;
pub(super) const CANCELLED: i64 = -32800;

pub(crate) type Outcome = Result<Value, Fault>;

/// A request's id as the caller wrote it, since no number type holds every one.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Id(Box<RawValue>);

impl Id {
    pub(crate) fn null() -> Self {
        Self(RawValue::NULL.to_owned())
    }

    pub(crate) fn text(&self) -> &str {
        self.0.get()
    }

    /// The same for all spellings of one string.
    pub(super) fn key(&self) -> String {
        let text = self.text();
        match text.starts_with('"').then(|| parse::<String>(text, 0)) {
            Some(Ok(string)) => json!(string).to_string(),
            _ => text.to_owned(),
        }
    }
}

/// A JSON-RPC error object.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Fault {
    pub(super) code: i64,
    #[serde(default)]
    pub(super) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) data: Option<Value>,
}

impl Fault {
    pub(crate) fn new(code: i64, message: impl ToString) -> Self {
        Self {
            code,
            message: message.to_string(),
            data: None,
        }
    }
}

pub(crate) struct Request {
    /// `None` in a notification, which gets no response.
    pub(crate) id: Option<Id>,
    pub(super) method: String,
    /// Kept as text, so that a fault in it is answered under the request's id.
    params: Option<Box<RawValue>>,
}

impl Request {
    pub(super) fn params<T: DeserializeOwned>(&self, max_depth: usize) -> Result<T, Fault> {
        let text = self.params.as_deref().map_or("{}", RawValue::get);
        parse(text, max_depth).map_err(|cause| Fault::new(INVALID_PARAMS, cause))
    }
}

pub(crate) enum Incoming {
    Request(Request),
    Response(Id, Outcome),
    /// Something to be answered with this error, under this id.
    Invalid(Id, Fault),
}

/// The messages of one line. A batch is answered with an array.
pub(crate) struct Line {
    pub(crate) messages: Vec<Incoming>,
    pub(crate) is_batch: bool,
}

impl Line {
    pub(crate) fn parse(line: &[u8]) -> Self {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let whole: &RawValue = match serde_json::from_slice(line) {
            Ok(whole) => whole,
            Err(cause) => return Self::invalid(Fault::new(PARSE_ERROR, cause)),
        };
        if !whole.get().starts_with('[') {
            return Self::single(classify(whole));
        }
        match serde_json::from_str::<Vec<&RawValue>>(whole.get()) {
            Ok(batch) if batch.is_empty() => {
                Self::invalid(Fault::new(INVALID_REQUEST, "the batch is empty"))
            }
            Ok(batch) => Self {
                messages: batch.into_iter().map(classify).collect(),
                is_batch: true,
            },
            Err(cause) => Self::invalid(Fault::new(PARSE_ERROR, cause)),
        }
    }

    pub(super) fn invalid(fault: Fault) -> Self {
        Self::single(Incoming::Invalid(Id::null(), fault))
    }

    fn single(message: Incoming) -> Self {
        Self {
            messages: vec![message],
            is_batch: false,
        }
    }
}

/// Every field is kept as text, so that a fault in one does not hide the id.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "present")]
    id: Option<Id>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    params: Option<Box<RawValue>>,
    #[serde(default, deserialize_with = "present")]
    result: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
}

/// Tells `null` from a missing field.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

fn parse<T: DeserializeOwned>(text: &str, max_depth: usize) -> serde_json::Result<T> {
    let text = crate::json::without_lone_surrogates(text).map_or(Cow::from(text), Cow::from);
    crate::json::parse(text.as_bytes(), max_depth)
}

fn classify(message: &RawValue) -> Incoming {
    let invalid = |id, why: &str| Incoming::Invalid(id, Fault::new(INVALID_REQUEST, why));
    // Serde would take an array for the fields in their order.
    if !message.get().starts_with('{') {
        return invalid(Id::null(), "a JSON-RPC message must be an object");
    }
    let envelope: Envelope<'_> = match serde_json::from_str(message.get()) {
        Ok(envelope) => envelope,
        Err(cause) => return invalid(Id::null(), &cause.to_string()),
    };
    let id = envelope.id.clone().unwrap_or_else(Id::null);
    if id.text().starts_with(['{', '[', 't', 'f']) {
        return invalid(Id::null(), "`id` must be a number or a string");
    }
    let string = |field: Option<&RawValue>| parse::<String>(field?.get(), 0).ok();
    if string(envelope.jsonrpc).as_deref() != Some("2.0") {
        return invalid(id, "`jsonrpc` must be \"2.0\"");
    }
    let unreadable = |cause| Fault::new(PARSE_ERROR, cause);
    match (envelope.method, envelope.result, envelope.error) {
        (None, _, Some(fault)) => {
            let fault = parse(fault.get(), crate::json::DEEPEST).unwrap_or_else(unreadable);
            Incoming::Response(id, Err(fault))
        }
        (None, Some(result), None) => {
            let result = parse(result.get(), crate::json::DEEPEST).map_err(unreadable);
            Incoming::Response(id, result)
        }
        (method, ..) => match string(method) {
            Some(method) => Incoming::Request(Request {
                id: envelope.id,
                method,
                params: envelope.params,
            }),
            None => invalid(id, "`method` must be a string"),
        },
    }
}

pub(crate) fn response(id: &Id, outcome: Outcome) -> String {
    let (key, value) = match outcome {
        Ok(result) => ("result", result),
        Err(fault) => ("error", json!(fault)),
    };
    format!(r#"{{"jsonrpc":"2.0","id":{},"{key}":{value}}}"#, id.text())
}

/// A request to the caller or, without an id, a notification.
pub(super) fn request(id: Option<u64>, method: &str, params: impl Serialize) -> String {
    #[derive(Serialize)]
    struct Outgoing<'a, P> {
        jsonrpc: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<u64>,
        method: &'a str,
        params: P,
    }
    let message = Outgoing {
        jsonrpc: "2.0",
        id,
        method,
        params,
    };
    // This fails only for a map whose keys are not strings, and we send none.
    serde_json::to_string(&message).unwrap_or_default()
}
