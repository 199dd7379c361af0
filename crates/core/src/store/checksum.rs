//! The checksums of stored values. Both definitions are frozen, because saved files depend on them.

use crc32fast::Hasher;
use serde_json::{Number, Value};

/// Format 1: the CRC-32 of `json` without the whitespace between its tokens.
pub(super) fn compute_text_checksum(json: &str) -> u32 {
    let mut is_in_string = false;
    let mut is_escaped = false;
    let mut bytes = json.as_bytes().to_vec();
    bytes.retain(|&byte| {
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_in_string || !byte.is_ascii_whitespace()
    });
    crc32fast::hash(&bytes)
}

/// Since format 2: the CRC-32 of a canonical encoding of `json`, which does not depend on whitespace,
/// key order, string escapes or the notation of numbers.
pub(super) fn compute_canonical_checksum(json: &str) -> serde_json::Result<u32> {
    let mut hasher = Hasher::new();
    hash_value(&serde_json::from_str(json)?, &mut hasher);
    Ok(hasher.finalize())
}

fn hash_value(value: &Value, hasher: &mut Hasher) {
    match value {
        Value::Null => hasher.update(b"n"),
        Value::Bool(flag) => hasher.update(if *flag { b"t" } else { b"f" }),
        Value::Number(number) => hash_number(number, hasher),
        Value::String(text) => hash_string(text, hasher),
        Value::Array(items) => {
            hash_tagged_word(b'[', items.len() as u64, hasher);
            items.iter().for_each(|item| hash_value(item, hasher));
        }
        Value::Object(fields) => {
            hash_tagged_word(b'{', fields.len() as u64, hasher);
            // The map is unsorted if another crate enables serde_json's `preserve_order`.
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_unstable_by_key(|&(key, _)| key);
            for (key, field) in fields {
                hash_string(key, hasher);
                hash_value(field, hasher);
            }
        }
    }
}

/// Hashes the bits of the `f64`, so that `1` equals `1.0`, unless it would round an integer.
fn hash_number(number: &Number, hasher: &mut Hasher) {
    match number.as_u64() {
        Some(integer) if integer as f64 as u128 != u128::from(integer) => {
            hash_tagged_word(b'u', integer, hasher)
        }
        _ => hash_tagged_word(b'd', number.as_f64().unwrap_or(f64::NAN).to_bits(), hasher),
    }
}

fn hash_string(text: &str, hasher: &mut Hasher) {
    hash_tagged_word(b'"', text.len() as u64, hasher);
    hasher.update(text.as_bytes());
}

fn hash_tagged_word(tag: u8, word: u64, hasher: &mut Hasher) {
    hasher.update(&[tag]);
    hasher.update(&word.to_le_bytes());
}
