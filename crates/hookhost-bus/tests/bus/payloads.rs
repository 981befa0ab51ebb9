//! Typed views and hook names.

use hookhost_bus::hooks::{ChatMessage, ChatParams, Hook};
use hookhost_bus::{HookKind, HookPoint, Payload, Plugin};
use serde_json::json;

use crate::bus;

#[tokio::test]
async fn fields_that_a_view_does_not_know_survive_it() {
    let (input, output) = (
        json!({ "future": [1] }),
        json!({ "z": null, "temperature": 1, "options": { "a": 1.0 } }),
    );
    let mut payload = Payload::new(HookKind::ChatParams, input.clone(), output).unwrap();
    let cooler = Plugin::new("p")
        .on(|params: &mut ChatParams| params.set_temperature(params.temperature().unwrap() / 2.0));
    assert!(!bus(&[cooler]).dispatch(&mut payload).await.is_deny());
    assert_eq!(json!(payload.input()), input);
    assert_eq!(
        json!(payload.output()).to_string(),
        r#"{"z":null,"temperature":0.5,"options":{"a":1.0}}"#
    );
    assert!(
        payload.downcast_ref::<ChatParams>().is_some()
            && payload.downcast_ref::<ChatMessage>().is_none()
    );
}

#[test]
fn new_text_replaces_only_what_the_user_wrote() {
    let mut message = ChatMessage::new("one").in_session("s");
    let synthetic = json!({ "type": "text", "text": "added", "synthetic": true });
    message
        .parts_mut()
        .extend([synthetic.clone(), json!({ "type": "text", "text": "two" })]);
    assert_eq!(
        (message.text().as_str(), message.session_id()),
        ("one\ntwo", "s")
    );
    message.set_text("new");
    assert_eq!(
        message.parts(),
        [json!({ "type": "text", "text": "new" }), synthetic]
    );
}

#[test]
fn json_of_the_wrong_shape_is_refused_by_field() {
    for (kind, input, output, field) in [
        (
            HookKind::ToolCall,
            json!({ "tool": 1 }),
            json!({}),
            "input.tool",
        ),
        (
            HookKind::Event,
            json!({ "event": {} }),
            json!(null),
            "input.event.type",
        ),
        (HookKind::ChatParams, json!({}), json!([]), "output"),
    ] {
        assert_eq!(Payload::new(kind, input, output).unwrap_err().field, field);
    }
}

#[test]
fn every_point_parses_from_its_own_name() {
    let flat = HookKind::ALL.iter().copied().map(HookPoint::Flat);
    let permissions = [
        HookPoint::Permission("edit".into()),
        HookPoint::AnyPermission,
    ];
    for point in flat
        .chain(HookPoint::NESTED.iter().cloned())
        .chain(permissions)
    {
        assert_eq!(point.to_string().parse(), Ok(point));
    }
    assert_eq!(
        "chat.mesage".parse::<HookKind>().unwrap_err().nearest,
        "chat.message"
    );
}
