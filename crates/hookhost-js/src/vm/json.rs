//! JSON on its way into and out of the engine, within the payload limits.

use deno_core::v8;
use hookhost_bus::Limits;
use hookhost_bus::script::Failure;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Writes JSON text, giving up as soon as it passes the size limit.
pub(crate) fn write(value: &impl Serialize, limits: &Limits) -> Result<Vec<u8>, Failure> {
    struct Bounded(Vec<u8>, usize);
    impl std::io::Write for Bounded {
        #[inline]
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            if self.0.len() + bytes.len() > self.1 {
                return Err(std::io::ErrorKind::FileTooLarge.into());
            }
            self.0.extend_from_slice(bytes);
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut text = Bounded(Vec::with_capacity(256), limits.max_payload);
    serde_json::to_writer(&mut text, value).map_err(|_| too_large(limits))?;
    check_depth(&text.0, limits)?;
    Ok(text.0)
}

pub(crate) fn read<T: DeserializeOwned>(text: &str, limits: &Limits) -> Result<T, Failure> {
    check_size(text.len(), limits)?;
    check_depth(text.as_bytes(), limits)?;
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser).map_err(|error| Failure::Broken(format!("it gave {error}")))
}

pub(super) fn to_js<'s>(
    scope: &v8::PinScope<'s, '_>,
    value: &impl Serialize,
    limits: &Limits,
) -> Result<v8::Local<'s, v8::Value>, Failure> {
    let text = write(value, limits)?;
    let text = v8::String::new_from_utf8(scope, &text, v8::NewStringType::Normal);
    text.and_then(|text| v8::json::parse(scope, text))
        .ok_or_else(no_room)
}

pub(super) fn text_to_js<'s>(
    scope: &v8::PinScope<'s, '_>,
    text: &str,
    limits: &Limits,
) -> Result<v8::Local<'s, v8::Value>, Failure> {
    check_size(text.len(), limits)?;
    v8::String::new(scope, text)
        .map(Into::into)
        .ok_or_else(no_room)
}

pub(super) fn text_from_js(
    scope: &v8::PinScope,
    text: v8::Local<v8::String>,
    limits: &Limits,
) -> Result<String, Failure> {
    let text = text.to_rust_string_lossy(scope);
    check_size(text.len(), limits).map(|()| text)
}

/// JavaScript has only doubles. Where a number came back as the same double, this restores its
/// original form, so that `1.0` and integers past 2^53 survive a plugin that never touched them.
pub(super) fn restore_numbers(new: &mut Value, old: &Value) {
    match (new, old) {
        (Value::Number(new), Value::Number(old)) if new != old && new.as_f64() == old.as_f64() => {
            new.clone_from(old);
        }
        (Value::Array(new), Value::Array(old)) => {
            new.iter_mut()
                .zip(old)
                .for_each(|(new, old)| restore_numbers(new, old));
        }
        (Value::Object(new), Value::Object(old)) => restore_fields(new, old),
        _ => {}
    }
}

pub(super) fn restore_fields(new: &mut hookhost_bus::Object, old: &hookhost_bus::Object) {
    for (key, new) in new.iter_mut().filter(|(_, new)| !new.is_string()) {
        if let Some(old) = old.get(key) {
            restore_numbers(new, old);
        }
    }
}

fn check_size(bytes: usize, limits: &Limits) -> Result<(), Failure> {
    if bytes > limits.max_payload {
        Err(too_large(limits))
    } else {
        Ok(())
    }
}

fn check_depth(text: &[u8], limits: &Limits) -> Result<(), Failure> {
    if text.len() <= 2 * limits.max_depth {
        return Ok(());
    }
    let (mut depth, mut rest) = (0_usize, text);
    while let [byte, tail @ ..] = rest {
        rest = tail;
        match byte {
            b'[' | b'{' if depth == limits.max_depth => {
                return Err(Failure::Broken(format!(
                    "the payload is nested deeper than the limit of {depth} levels"
                )));
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => rest = after_string(rest),
            _ => {}
        }
    }
    Ok(())
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(stop) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[stop] == b'"' {
            return &rest[stop + 1..];
        }
        rest = rest.get(stop + 2..).unwrap_or_default();
    }
    &[]
}

#[cold]
fn too_large(limits: &Limits) -> Failure {
    Failure::Broken(format!(
        "the payload is larger than the limit of {} bytes",
        limits.max_payload
    ))
}

#[cold]
fn no_room() -> Failure {
    Failure::Broken("the payload does not fit in the engine".into())
}
