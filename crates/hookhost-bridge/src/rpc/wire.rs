//! JSON-RPC 2.0 messages, one to a line.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(super) const PARSE_ERROR: i64 = -32700;
pub(super) const INVALID_REQUEST: i64 = -32600;
pub(super) const METHOD_NOT_FOUND: i64 = -32601;
pub(super) const INVALID_PARAMS: i64 = -32602;
pub(super) const HOST_ERROR: i64 = -32000;

/// A JSON-RPC error object.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Fault {
    pub(super) code: i64,
    #[serde(default)]
    pub(super) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) data: Option<Value>,
}

impl Fault {
    pub(super) fn new(code: i64, message: impl ToString) -> Self {
        Self {
            code,
            message: message.to_string(),
            data: None,
        }
    }
}

pub(super) struct Request {
    /// `None` in a notification, which gets no response.
    pub(super) id: Option<Value>,
    pub(super) method: String,
    /// Kept as text, so that a fault in it is answered under the request's id.
    params: Option<Box<RawValue>>,
}

impl Request {
    pub(super) fn params<T: DeserializeOwned>(&self, max_depth: usize) -> Result<T, Fault> {
        let text = self.params.as_deref().map_or("{}", RawValue::get);
        crate::json::parse(text.as_bytes(), max_depth)
            .map_err(|cause| Fault::new(INVALID_PARAMS, cause))
    }
}

pub(super) enum Incoming {
    Request(Request),
    Response(Value, Result<Value, Fault>),
    /// Something to be answered with this error, under this id.
    Invalid(Value, Fault),
}

/// The messages of one line. A batch is answered with an array.
pub(super) struct Line {
    pub(super) messages: Vec<Incoming>,
    pub(super) is_batch: bool,
}

impl Line {
    pub(super) fn parse(line: &[u8]) -> Self {
        let line = crate::json::mended(line);
        let whole: &RawValue = match serde_json::from_slice(&line) {
            Ok(whole) => whole,
            Err(cause) => return Self::invalid(Fault::new(PARSE_ERROR, cause)),
        };
        match serde_json::from_str::<Vec<&RawValue>>(whole.get()) {
            Ok(batch) if batch.is_empty() => {
                Self::invalid(Fault::new(INVALID_REQUEST, "the batch is empty"))
            }
            Ok(batch) => Self {
                messages: batch.into_iter().map(classify).collect(),
                is_batch: true,
            },
            Err(_) => Self::single(classify(whole)),
        }
    }

    pub(super) fn invalid(fault: Fault) -> Self {
        Self::single(Incoming::Invalid(Value::Null, fault))
    }

    fn single(message: Incoming) -> Self {
        Self {
            messages: vec![message],
            is_batch: false,
        }
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON-RPC object")]
struct Envelope {
    #[serde(default)]
    jsonrpc: Value,
    #[serde(default, deserialize_with = "present")]
    id: Option<Value>,
    method: Option<Value>,
    params: Option<Box<RawValue>>,
    #[serde(default, deserialize_with = "present")]
    result: Option<Box<RawValue>>,
    error: Option<Fault>,
}

/// Tells `null` from a missing field.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

fn classify(message: &RawValue) -> Incoming {
    let invalid = |id, why: &str| Incoming::Invalid(id, Fault::new(INVALID_REQUEST, why));
    let envelope: Envelope = match serde_json::from_str(message.get()) {
        Ok(envelope) => envelope,
        Err(cause) => return invalid(Value::Null, &cause.to_string()),
    };
    let id = envelope.id.clone().unwrap_or_default();
    if !matches!(id, Value::Null | Value::Number(_) | Value::String(_)) {
        return invalid(Value::Null, "`id` must be a number or a string");
    }
    if envelope.jsonrpc != "2.0" {
        return invalid(id, "`jsonrpc` must be \"2.0\"");
    }
    match (envelope.method, envelope.result, envelope.error) {
        (Some(Value::String(method)), ..) => Incoming::Request(Request {
            id: envelope.id,
            method,
            params: envelope.params,
        }),
        (None, _, Some(fault)) => Incoming::Response(id, Err(fault)),
        (None, Some(result), None) => {
            let result = crate::json::parse(result.get().as_bytes(), crate::json::DEEPEST);
            Incoming::Response(id, result.map_err(|cause| Fault::new(PARSE_ERROR, cause)))
        }
        _ => invalid(id, "`method` must be a string"),
    }
}

pub(super) fn response(id: Value, outcome: Result<Value, Fault>) -> Value {
    let mut response = json!({ "jsonrpc": "2.0", "id": id });
    match outcome {
        Ok(result) => response["result"] = result,
        Err(fault) => response["error"] = json!(fault),
    }
    response
}
