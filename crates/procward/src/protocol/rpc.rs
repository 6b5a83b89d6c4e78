//! The JSON-RPC 2.0 envelope.

use procward_core::wire::{Error, ErrorKind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Method;
use crate::channel::encode;
use crate::error::Result;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const OPERATION_FAILED: i32 = -32000;

/// A request. One without an id is a notification, and gets no response.
#[derive(Deserialize)]
pub struct Request {
    jsonrpc: String,
    pub id: Option<Value>,
    pub method: String,
    #[serde(default)]
    pub params: Value,
}

impl Request {
    /// The request on a line, or the response that refuses it.
    pub fn parse(line: &[u8]) -> Result<Self, Vec<u8>> {
        let refuse = |code, id: &Value, cause: &dyn ToString| {
            failure(id, code, &ErrorKind::Invalid.because(cause.to_string()))
        };
        let value: Value = serde_json::from_slice(line)
            .map_err(|cause| refuse(PARSE_ERROR, &Value::Null, &cause))?;
        let id = value.get("id").cloned().unwrap_or_default();
        let request =
            Some(value).filter(Value::is_object).and_then(|value| Self::deserialize(value).ok());
        request.filter(|request| request.jsonrpc == "2.0").ok_or_else(|| {
            refuse(
                INVALID_REQUEST,
                &id,
                &r#"a request is one object with "jsonrpc": "2.0" and a "method""#,
            )
        })
    }
}

pub fn params<P: DeserializeOwned>(params: Value) -> Result<P> {
    let params = if params.is_null() { json!({}) } else { params };
    P::deserialize(params)
        .map_err(|cause| ErrorKind::Invalid.because(format!("bad parameters: {cause}")))
}

pub fn request<M: Method>(id: u64, params: &M) -> Vec<u8> {
    encode(&json!({"jsonrpc": "2.0", "id": id, "method": M::NAME, "params": params}))
}

pub fn notification(method: &str, params: &impl Serialize) -> Vec<u8> {
    encode(&json!({"jsonrpc": "2.0", "method": method, "params": params}))
}

/// The response to a request; nothing for a notification.
pub fn response(id: Option<&Value>, result: &Result<impl Serialize>) -> Vec<u8> {
    #[derive(Serialize)]
    struct Success<'a, R> {
        jsonrpc: &'a str,
        id: &'a Value,
        result: R,
    }
    match (id, result) {
        (None, _) => Vec::new(),
        (Some(id), Ok(result)) => encode(&Success { jsonrpc: "2.0", id, result }),
        (Some(id), Err(error)) if error.kind == ErrorKind::Invalid => {
            failure(id, INVALID_PARAMS, error)
        }
        (Some(id), Err(error)) => failure(id, OPERATION_FAILED, error),
    }
}

pub fn unknown_method(request: &Request) -> Vec<u8> {
    let error =
        ErrorKind::Unsupported.because(format!("this daemon has no method '{}'", request.method));
    request.id.as_ref().map(|id| failure(id, METHOD_NOT_FOUND, &error)).unwrap_or_default()
}

/// A refusal of the connection rather than of one request.
pub fn refusal(error: &Error) -> Vec<u8> {
    failure(&Value::Null, INVALID_REQUEST, error)
}

fn failure(id: &Value, code: i32, error: &Error) -> Vec<u8> {
    encode(
        &json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": error.message, "data": error}}),
    )
}

/// What a client receives: a response or a notification.
#[derive(Deserialize)]
pub struct Incoming {
    #[serde(default)]
    pub id: Value,
    #[serde(default)]
    result: Value,
    error: Option<Failure>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
    data: Option<Error>,
}

impl Incoming {
    pub fn result<R: DeserializeOwned>(self) -> Result<R> {
        if let Some(Failure { message, data }) = self.error {
            return Err(data.unwrap_or_else(|| ErrorKind::Failed.because(message)));
        }
        R::deserialize(self.result).map_err(|cause| {
            ErrorKind::Unknown.because(format!("the daemon's reply is malformed: {cause}"))
        })
    }
}
