//! Finds an op's Rust function, which `deno_core` takes as an argument but keeps in a private field.
//!
//! The field is the word in which a sample declaration holds a known function. The sample is read
//! at compile time, where reading padding is an error and not undefined behaviour.

use std::mem::offset_of;
use std::ptr;
use std::sync::LazyLock;

use deno_core::v8::fast_api::{CFunction, CFunctionInfo, Int64Representation, Type};
use deno_core::v8::{self, FunctionCallbackInfo};
use deno_core::{AccessorType, OpDecl, OpMetadata, ascii_str};

/// An op's Rust function, which unlike its C entry point can unwind.
pub(super) type Body = fn(*const FunctionCallbackInfo) -> usize;

type Word = *const ();
const WORD: usize = size_of::<Word>();
const WORDS: usize = size_of::<OpDecl>() / WORD;

/// Where a declaration keeps its [`Body`], counted in words.
#[derive(Clone, Copy)]
pub(super) struct BodyField(usize);

impl BodyField {
    /// `None` unless exactly one word of the sample holds its body.
    #[inline]
    pub(super) fn find() -> Option<Self> {
        static FIELD: LazyLock<Option<BodyField>> = LazyLock::new(|| {
            let (words, body) = const { private_words_of_a_sample() };
            let mut found = (0..WORDS).filter(|index| words[*index] == body);
            found
                .next()
                .filter(|_| found.next().is_none())
                .map(BodyField)
        });
        *FIELD
    }

    #[inline]
    pub(super) fn read(self, op: &OpDecl) -> Body {
        // SAFETY: that word of the sample is its body, so it is the body of every declaration.
        unsafe { ptr::from_ref(op).cast::<Body>().add(self.0).read() }
    }
}

/// A declaration that is only good for its implementation.
pub(super) const fn declare(
    entry: v8::FunctionCallback,
    body: Body,
    fast: Option<CFunction>,
) -> OpDecl {
    let name = ("", ascii_str!(""));
    let (plain, metadata) = (AccessorType::None, OpMetadata::default());
    OpDecl::new_internal_op2(
        name, false, false, false, 0, false, false, entry, body, plain, fast, fast, metadata,
    )
}

/// The words of a sample, with null for each that a public field touches, and the sample's body.
const fn private_words_of_a_sample() -> ([Word; WORDS], Word) {
    extern "C" fn entry(_: *const FunctionCallbackInfo) {}
    fn body(_: *const FunctionCallbackInfo) -> usize {
        usize::MAX
    }
    const SIGNATURE: &CFunctionInfo =
        &CFunctionInfo::new(Type::Void.as_info(), &[], Int64Representation::Number);

    // An absent fast call would leave its words without a value.
    let body: Body = body;
    let sample = declare(entry, body, Some(CFunction::new(ptr::null(), SIGNATURE)));
    macro_rules! extents {
        ($($field:ident),*) => { [$((offset_of!(OpDecl, $field), size_of_val(&sample.$field))),*] };
    }
    #[expect(clippy::size_of_ref, reason = "`name` is a reference")]
    let public = extents![
        name,
        name_fast,
        is_async,
        is_reentrant,
        symbol_for,
        accessor_type,
        arg_count,
        no_side_effects,
        constructable,
        metadata
    ];

    let (mut words, mut index) = ([ptr::null(); WORDS], 0);
    while index < WORDS {
        if !touches(&public, index) {
            // SAFETY: the word lies within the sample, and the compiler refuses it if it is padding.
            words[index] = unsafe { ptr::from_ref(&sample).cast::<Word>().add(index).read() };
        }
        index += 1;
    }
    (words, body as Word)
}

/// Whether one of the fields, each an offset and a size, has a byte in this word.
const fn touches(mut fields: &[(usize, usize)], word: usize) -> bool {
    while let [(offset, size), rest @ ..] = fields {
        if *offset < (word + 1) * WORD && word * WORD < *offset + *size {
            return true;
        }
        fields = rest;
    }
    false
}
