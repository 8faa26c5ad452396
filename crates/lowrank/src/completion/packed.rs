//! Long arrays in a JSON file: their little-endian bytes, in Base64.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytemuck::Pod;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

pub fn serialize<T: Pod, S: Serializer>(numbers: &[T], out: S) -> Result<S::Ok, S::Error> {
    let bytes = in_file_order::<T>(bytemuck::cast_slice(numbers).to_vec());
    out.serialize_str(&BASE64_STANDARD.encode(bytes))
}

pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(from)?).map_err(D::Error::custom)?;
    if !bytes.len().is_multiple_of(size_of::<T>()) {
        return Err(D::Error::custom("an array ends inside a number"));
    }
    Ok(in_file_order::<T>(bytes).chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
}

fn in_file_order<T>(mut bytes: Vec<u8>) -> Vec<u8> {
    if cfg!(target_endian = "big") {
        bytes.chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse);
    }
    bytes
}
