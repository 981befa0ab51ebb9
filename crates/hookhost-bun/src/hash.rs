//! The non-cryptographic hashes behind `Bun.hash`.

use deno_core::op2;
use deno_error::JsErrorBox;
use xxhash_rust::{xxh3, xxh32, xxh64};

/// Hashes `data`. Some algorithms take only the low half of `seed`, or none of it, as in Bun.
#[op2(fast)]
#[bigint]
pub(crate) fn op_bun_hash(
    #[string] algorithm: &str,
    #[buffer] data: &[u8],
    #[bigint] seed: u64,
) -> Result<u64, JsErrorBox> {
    let low = seed as u32;
    Ok(match algorithm {
        "wyhash" => wyhash(data, seed),
        "rapidhash" => rapidhash(data, seed),
        "adler32" => adler2::adler32_slice(data).into(),
        "crc32" => {
            let mut hasher = crc32fast::Hasher::new_with_initial(low);
            hasher.update(data);
            hasher.finalize().into()
        }
        "cityHash32" => cityhasher::hash::<u32>(data).into(),
        "cityHash64" => cityhasher::hash_with_seed(data, seed),
        "xxHash32" => xxh32::xxh32(data, low).into(),
        "xxHash64" => xxh64::xxh64(data, seed),
        "xxHash3" => xxh3::xxh3_64_with_seed(data, low.into()),
        "murmur32v2" => murmur2::murmur2(data, low).into(),
        "murmur32v3" => murmur3::murmur3_32(&mut &*data, low)
            .map_err(JsErrorBox::from_err)?
            .into(),
        "murmur64v2" => murmur2::murmur64a(data, seed),
        _ => return Err(JsErrorBox::type_error(format!("unknown hash {algorithm}"))),
    })
}

fn multiply(a: u64, b: u64) -> (u64, u64) {
    let product = u128::from(a) * u128::from(b);
    (product as u64, (product >> 64) as u64)
}

fn mix(a: u64, b: u64) -> u64 {
    let (low, high) = multiply(a, b);
    low ^ high
}

/// The little-endian number in the `N` bytes at `offset`.
fn read<const N: usize>(data: &[u8], offset: usize) -> u64 {
    let mut bytes = [0; 8];
    bytes[..N].copy_from_slice(&data[offset..offset + N]);
    u64::from_le_bytes(bytes)
}

/// Absorbs 48-byte `blocks` on three lanes, each with a secret of its own.
fn absorb(blocks: &[u8], seed: u64, secrets: &[u64]) -> u64 {
    let mut lanes = [seed; 3];
    for block in blocks.chunks_exact(48) {
        for ((lane, part), secret) in lanes.iter_mut().zip(block.chunks_exact(16)).zip(secrets) {
            *lane = mix(read::<8>(part, 0) ^ secret, read::<8>(part, 8) ^ *lane);
        }
    }
    lanes[0] ^ lanes[1] ^ lanes[2]
}

fn finish(a: u64, b: u64, state: u64, length: usize, secrets: &[u64]) -> u64 {
    let (a, b) = multiply(a ^ secrets[1], b ^ state);
    mix(a ^ secrets[0] ^ length as u64, b ^ secrets[1])
}

/// The variant of wyhash in Zig's standard library, which Bun calls.
fn wyhash(data: &[u8], seed: u64) -> u64 {
    const SECRETS: [u64; 4] = [
        0xa076_1d64_78bd_642f,
        0xe703_7ed1_a0b4_28db,
        0x8ebc_6af0_9c88_c6e3,
        0x5899_65cc_7537_4cc3,
    ];
    let length = data.len();
    let word = |high, low| read::<4>(data, high) << 32 | read::<4>(data, low);
    let byte = |offset| read::<1>(data, offset);
    let mut state = seed ^ mix(seed ^ SECRETS[0], SECRETS[1]);
    let (a, b) = match length {
        0 => (0, 0),
        1..4 => (byte(0) << 16 | byte(length / 2) << 8 | byte(length - 1), 0),
        4..=16 => {
            let step = length / 8 * 4;
            (word(0, step), word(length - 4, length - 4 - step))
        }
        _ => {
            // The last byte is always left for the final round.
            let (blocks, rest) = data[..length - 1].split_at((length - 1) / 48 * 48);
            state = absorb(blocks, state, &SECRETS[1..]);
            for part in rest.chunks_exact(16) {
                state = mix(read::<8>(part, 0) ^ SECRETS[1], read::<8>(part, 8) ^ state);
            }
            (read::<8>(data, length - 16), read::<8>(data, length - 8))
        }
    };
    finish(a, b, state, length, &SECRETS)
}

/// The first version of rapidhash.
fn rapidhash(data: &[u8], seed: u64) -> u64 {
    const SECRETS: [u64; 3] = [
        0x2d35_8dcc_aa6c_78a5,
        0x8bb8_4b93_962e_acc9,
        0x4b33_a62e_d433_d4a3,
    ];
    let length = data.len();
    let word = |high, low| read::<4>(data, high) << 32 | read::<4>(data, low);
    let byte = |offset| read::<1>(data, offset);
    let mut state = seed ^ mix(seed ^ SECRETS[0], SECRETS[1]) ^ length as u64;
    let (a, b) = match length {
        0 => (0, 0),
        1..4 => (byte(0) << 56 | byte(length / 2) << 32 | byte(length - 1), 0),
        4..=16 => {
            let step = if length >= 8 { 4 } else { 0 };
            (word(0, length - 4), word(step, length - 4 - step))
        }
        _ => {
            let (blocks, rest) = data.split_at(if length > 48 { length / 48 * 48 } else { 0 });
            state = absorb(blocks, state, &SECRETS);
            if rest.len() > 16 {
                let key = read::<8>(rest, 0) ^ SECRETS[2];
                state = mix(key, read::<8>(rest, 8) ^ state ^ SECRETS[1]);
            }
            if rest.len() > 32 {
                let key = read::<8>(rest, 16) ^ SECRETS[2];
                state = mix(key, read::<8>(rest, 24) ^ state);
            }
            (read::<8>(data, length - 16), read::<8>(data, length - 8))
        }
    };
    finish(a, b, state, length, &SECRETS)
}
