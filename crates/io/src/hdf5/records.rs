//! Datasets of a compound type, in which AnnData before 0.7 stores `obs`, `var` and `obsm`.

use hdf5_pure::{CompoundMember, Datatype, DatatypeByteOrder};

use super::Hdf5File;
use crate::binary::{NumberClass, NumberType};
use crate::error::{ReadResult, reject_request};
use crate::table::source::Chunk;

pub(super) struct Records {
    bytes: Vec<u8>,
    record_size: usize,
    members: Vec<CompoundMember>,
}

impl Records {
    pub(super) fn read_records(file: &Hdf5File, name: &str) -> ReadResult<Self> {
        let dataset = file.open_dataset(name)?;
        let Datatype::Compound { size: size @ 1.., members, .. } = dataset.datatype()? else {
            return Err(format!("{name} is not a table").into());
        };
        let is_inside = |member: &CompoundMember| {
            member.byte_offset.saturating_add(member.datatype.type_size().into()) <= size.into()
        };
        if !members.iter().all(is_inside) {
            return Err(format!("a field of {name} is outside its record").into());
        }
        Ok(Self { bytes: dataset.read_raw()?, record_size: size as usize, members })
    }

    pub(super) fn list_names(&self) -> Vec<String> {
        self.members.iter().map(|member| member.name.clone()).collect()
    }

    pub(super) fn read_column(&self, name: &str) -> ReadResult<Chunk> {
        let (datatype, fields) = self.find_fields(name)?;
        if let Datatype::String { .. } = datatype {
            let decode = |field| String::from_utf8_lossy(field).trim_end_matches('\0').to_owned();
            return Ok(Chunk::Texts(fields.map(decode).collect()));
        }
        decode_fields(name, datatype, fields).map(Chunk::Numbers)
    }

    /// The shape and the row-major values of a field that has an array in each record.
    pub(super) fn read_matrix(&self, name: &str) -> ReadResult<([usize; 2], Vec<f64>)> {
        let (Datatype::Array { base_type, dimensions, .. }, fields) = self.find_fields(name)?
        else {
            return Err(format!("{name} is not a matrix").into());
        };
        let shape = [fields.len(), dimensions.iter().map(|&length| length as usize).product()];
        Ok((shape, decode_fields(name, base_type, fields)?))
    }

    /// The type of a member, and its bytes in each record.
    fn find_fields(
        &self,
        name: &str,
    ) -> ReadResult<(&Datatype, impl ExactSizeIterator<Item = &[u8]>)> {
        let member = self.members.iter().find(|member| member.name == name);
        let member = member.ok_or_else(|| format!("the field {name} is missing"))?;
        let (offset, size) = (member.byte_offset as usize, member.datatype.type_size() as usize);
        let records = self.bytes.chunks_exact(self.record_size);
        Ok((&member.datatype, records.map(move |record| &record[offset..][..size])))
    }
}

fn decode_fields<'a>(
    name: &str,
    datatype: &Datatype,
    fields: impl Iterator<Item = &'a [u8]>,
) -> ReadResult<Vec<f64>> {
    let number_type = find_number_type(datatype).ok_or_else(|| {
        reject_request(format!(
            "the type of {name:?} is not supported; save the file with a current anndata"
        ))
    })?;
    Ok(number_type.decode_numbers(&fields.collect::<Vec<_>>().concat(), number_type.size))
}

pub(super) fn find_number_type(datatype: &Datatype) -> Option<NumberType> {
    let (class, byte_order) = match datatype {
        Datatype::FloatingPoint(float) => (NumberClass::Float, float.byte_order()),
        Datatype::FixedPoint(integer) if integer.layout().signed() => {
            (NumberClass::Signed, integer.byte_order())
        }
        Datatype::FixedPoint(integer) => (NumberClass::Unsigned, integer.byte_order()),
        Datatype::Enumeration { base_type, .. } => return find_number_type(base_type),
        _ => return None,
    };
    NumberType::new(
        class,
        datatype.type_size() as usize,
        matches!(byte_order, DatatypeByteOrder::BigEndian),
    )
}
