//! A module's text on its way to the engine.

#[cfg(feature = "quickjs")]
use hookhost_backend::quickjs::StandIn;

/// `v8x` never frees the text that it is given. It uses that to move an error's position to the
/// start of its expression, so it is given all but the large ones.
#[cfg(feature = "quickjs")]
const MAX_GIVEN: usize = 32 << 10;

/// The engine can compile the module for as long as this lasts.
#[derive(Default)]
pub(crate) struct HeldText {
    #[cfg(feature = "quickjs")]
    _stand_in: Option<StandIn>,
}

/// What to give the engine for a text of [`scanner::module`](crate::scanner::module).
pub(crate) fn for_engine(text: String) -> (String, HeldText) {
    #[cfg(feature = "quickjs")]
    if text.len() > MAX_GIVEN {
        let outline = crate::scanner::outline(&text);
        let stand_in = StandIn::new(text);
        let source = stand_in.source(&outline);
        let _stand_in = Some(stand_in);
        return (source, HeldText { _stand_in });
    }
    (text, HeldText::default())
}
