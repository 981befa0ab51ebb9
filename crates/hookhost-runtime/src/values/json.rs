//! JSON text to and from the engine, within the payload limits.

use hookhost_bus::Limits;
use hookhost_bus::script::Failure;
use serde::de::DeserializeOwned;

#[cfg(not(feature = "quickjs"))]
pub(super) fn write(value: &impl serde::Serialize, limits: &Limits) -> Result<String, Failure> {
    let text = serde_json::to_string(value).map_err(|error| Failure::Broken(error.to_string()))?;
    check_size(text.len(), limits)?;
    check_depth(text.as_bytes(), limits.max_depth, limits)?;
    Ok(text)
}

/// Parses JSON that a plugin made.
///
/// # Errors
/// If it is too large, too deep or no `T`.
pub fn read<T: DeserializeOwned>(text: &str, limits: &Limits) -> Result<T, Failure> {
    read_part(text, limits.max_depth, limits)
}

/// Reads a part of a payload, in a place that has `levels` of nesting left.
pub(super) fn read_part<T: DeserializeOwned>(
    text: &str,
    levels: usize,
    limits: &Limits,
) -> Result<T, Failure> {
    check_size(text.len(), limits)?;
    check_depth(text.as_bytes(), levels, limits)?;
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser).map_err(|error| Failure::Broken(format!("it gave {error}")))
}

fn check_size(bytes: usize, limits: &Limits) -> Result<(), Failure> {
    if bytes > limits.max_payload {
        Err(too_large(limits))
    } else {
        Ok(())
    }
}

fn check_depth(text: &[u8], levels: usize, limits: &Limits) -> Result<(), Failure> {
    if text.len() <= 2 * levels {
        return Ok(());
    }
    let (mut depth, mut rest) = (0_usize, text);
    while let [byte, tail @ ..] = rest {
        rest = tail;
        match byte {
            b'[' | b'{' if depth == levels => {
                return Err(too_deep(limits));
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
pub(super) fn too_large(limits: &Limits) -> Failure {
    Failure::Broken(format!(
        "the payload is larger than the limit of {} bytes",
        limits.max_payload
    ))
}

#[cold]
pub(super) fn too_deep(limits: &Limits) -> Failure {
    Failure::Broken(format!(
        "the payload is circular, or its JSON is nested deeper than the limit of {} levels",
        limits.max_depth
    ))
}
