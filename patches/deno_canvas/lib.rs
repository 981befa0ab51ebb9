//! Leaves canvases out of the engine. The type is one that `deno_runtime`'s desktop windows name.

deno_core::extension!(deno_canvas);

/// Surfaces of windows.
pub mod byow {
    use std::cell::RefCell;
    use std::ffi::CStr;
    use std::rc::Rc;

    use deno_core::{GarbageCollected, v8};
    use deno_webgpu::canvas::SurfaceData;

    /// Has no values, since [`SurfaceData`] has none.
    pub struct UnsafeWindowSurface {
        /// The surface.
        pub data: Rc<RefCell<SurfaceData>>,
        /// What draws on it.
        pub active_context: (),
    }

    // SAFETY: it holds no JavaScript value, so there is nothing to trace.
    unsafe impl GarbageCollected for UnsafeWindowSurface {
        fn trace(&self, _: &mut v8::cppgc::Visitor) {}

        fn get_name(&self) -> &'static CStr {
            c"UnsafeWindowSurface"
        }
    }
}
