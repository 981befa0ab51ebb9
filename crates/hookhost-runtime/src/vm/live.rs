//! Where a payload stays in the engine between one handler and the next.
//!
//! Dropping a `v8::Global` makes `v8x` search all of them, so payloads are kept in one
//! JavaScript array instead, two places for each dispatch.

use std::cell::RefCell;
use std::rc::Rc;

use deno_core::v8;
use hookhost_bus::Object;
use hookhost_bus::script::Failure;

use super::places::Places;
use super::state::State;
use crate::values;

/// The engine's copy of a payload, which consecutive handlers share.
#[derive(Default)]
pub(crate) struct Live {
    place: Option<(u32, Rc<RefCell<Places>>)>,
    present: [bool; 2],
}

#[derive(Clone, Copy)]
pub(super) enum Half {
    Input,
    Output,
}

impl Live {
    #[inline]
    pub(crate) fn has_output(&self) -> bool {
        self.present[Half::Output as usize]
    }

    #[inline]
    pub(super) fn get<'s>(
        &self,
        scope: &mut v8::PinScope<'s, '_>,
        state: &State,
        half: Half,
    ) -> Option<v8::Local<'s, v8::Value>> {
        let (place, _) = self
            .place
            .as_ref()
            .filter(|_| self.present[half as usize])?;
        state
            .api
            .payloads
            .open(scope)
            .get_index(scope, place + half as u32)
    }

    #[inline]
    pub(super) fn get_or_copy<'s>(
        &mut self,
        scope: &mut v8::PinScope<'s, '_>,
        state: &State,
        half: Half,
        source: &Object,
    ) -> Result<v8::Local<'s, v8::Value>, Failure> {
        if let Some(value) = self.get(scope, state, half) {
            return Ok(value);
        }
        let value = values::write_object(scope, state.control.limits(), source)?;
        let (place, _) = self
            .place
            .get_or_insert_with(|| (state.places.borrow_mut().take(), state.places.clone()));
        state
            .api
            .payloads
            .open(scope)
            .set_index(scope, *place + half as u32, value);
        self.present[half as usize] = true;
        Ok(value)
    }
}

impl Drop for Live {
    #[inline]
    fn drop(&mut self) {
        if let Some((place, places)) = &self.place {
            places.borrow_mut().used.push(*place);
        }
    }
}

/// Lets go of the payloads of dispatches that have ended.
pub(super) fn sweep(scope: &mut v8::PinScope, state: &State) {
    let places = &mut *state.places.borrow_mut();
    for place in places.used.drain(..) {
        for half in [Half::Input, Half::Output] {
            state.api.payloads.open(scope).set_index(
                scope,
                place + half as u32,
                v8::undefined(scope).into(),
            );
        }
        places.swept.push(place);
    }
}
