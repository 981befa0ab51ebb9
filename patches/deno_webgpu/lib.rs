//! Leaves WebGPU out of the engine. The types are those that `deno_runtime`'s desktop windows name.

#![forbid(unsafe_code)]

use std::convert::Infallible;

deno_core::extension!(deno_webgpu, lazy_loaded_js = ["00_init.js"]);

/// Has no values, so no window can get a surface.
#[derive(Clone)]
pub enum Instance {}

impl Instance {
    /// Cannot be called.
    pub fn instance_create_surface<Display, Window>(
        &self,
        _: Option<Display>,
        _: Window,
        _: Option<Infallible>,
    ) -> Result<(), Infallible> {
        match *self {}
    }
}

/// What a window would draw on.
pub mod canvas {
    /// Has no values, since [`Instance`](super::Instance) has none.
    pub struct SurfaceData {
        /// Which surface.
        pub id: (),
        /// In pixels.
        pub width: u32,
        /// In pixels.
        pub height: u32,
        /// Who made it.
        pub instance: super::Instance,
    }
}
