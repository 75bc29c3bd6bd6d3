//! Which part of the address space an address is in.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Range {
    Public,
    Loopback,
    Private,
    /// Also the clouds' metadata services that sit inside private ranges, so that `private` never opens them.
    LinkLocal,
    /// Unspecified, multicast, and whatever else is not routed.
    Reserved,
}

impl Range {
    pub fn of(address: IpAddr) -> Range {
        match address.to_canonical() {
            IpAddr::V4(address) => Range::of_v4(address),
            IpAddr::V6(address) => Range::of_v6(address),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Range {
        match address.octets() {
            [127, ..] => Range::Loopback,
            [169, 254, ..] | [100, 100, 100, 200] | [168, 63, 129, 16] => Range::LinkLocal,
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] | [198, 18..=19, ..] => Range::Private,
            [0 | 224.., ..] | [192, 0, 0, _] => Range::Reserved,
            _ if address.is_documentation() => Range::Reserved,
            _ => Range::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Range {
        let carried = |high: u16, low: u16| Range::of_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
        match address.segments() {
            _ if address.is_loopback() => Range::Loopback,
            // NAT64 and 6to4 deliver to the IPv4 address that they carry.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => carried(high, low),
            [0xfe80..=0xfebf, ..] | [0xfd00, 0xec2, ..] | [0xfd20, 0xce, ..] => Range::LinkLocal,
            [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Range::Private,
            [0x2001, 0 | 0xdb8, ..] => Range::Reserved,
            [0x2000..=0x3fff, ..] => Range::Public,
            _ => Range::Reserved,
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Range::Public => "public",
            Range::Loopback => "loopback",
            Range::Private => "private",
            Range::LinkLocal => "link-local",
            Range::Reserved => "reserved",
        })
    }
}
