//! The header's numbers are written out for cbindgen. This ties them to the enums and limits behind them.

use super::*;
use crate::{ClientState, ErrorKind, Lerp, Reason, Scalar, Trajectory};

macro_rules! same_numbers {
    ($kind:ident: $($constant:ident = $variant:ident),+ $(,)?) => {
        $(static_assertions::const_assert_eq!($constant as i64, $kind::$variant as i64);)+
    };
}

same_numbers!(ErrorKind:
    SNW_ERROR_ARGUMENT = Argument, SNW_ERROR_STATE = State, SNW_ERROR_SCHEMA = Schema, SNW_ERROR_VALUE = Value,
    SNW_ERROR_NOT_FOUND = NotFound, SNW_ERROR_FULL = Full, SNW_ERROR_LIMIT = Limit, SNW_ERROR_BUFFER = Buffer,
    SNW_ERROR_FORMAT = Format, SNW_ERROR_SYSTEM = System, SNW_ERROR_HOOK = Hook, SNW_ERROR_REENTERED = Reentered,
    SNW_ERROR_INTERNAL = Internal,
);
same_numbers!(Scalar:
    SNW_U8 = U8, SNW_I8 = I8, SNW_U16 = U16, SNW_I16 = I16, SNW_U32 = U32, SNW_I32 = I32, SNW_U64 = U64, SNW_I64 = I64,
    SNW_BOOL = Bool, SNW_F32 = F32, SNW_F64 = F64, SNW_QUAT = Quat, SNW_STRING = String, SNW_BYTES = Bytes,
);
same_numbers!(Lerp:
    SNW_LERP_STEP = Step, SNW_LERP_LINEAR = Linear, SNW_LERP_DEGREES = Degrees, SNW_LERP_RADIANS = Radians,
    SNW_LERP_WRAPPED = Wrapped, SNW_LERP_STRAIGHT = Straight,
);
same_numbers!(Reason:
    SNW_REASON_REFUSED = Refused, SNW_REASON_FULL = Full, SNW_REASON_VERSION = Version, SNW_REASON_SCHEMA = Schema,
    SNW_REASON_CONTENT = Content, SNW_REASON_WRONG_KEY = WrongKey, SNW_REASON_TIMED_OUT = TimedOut,
    SNW_REASON_KICKED = Kicked, SNW_REASON_LEFT = Left, SNW_REASON_SHUTDOWN = Shutdown, SNW_REASON_PROTOCOL = Protocol,
    SNW_REASON_STUCK = Stuck, SNW_REASON_RESET = Reset,
);
same_numbers!(ClientState:
    SNW_STATE_CONNECTING = Connecting, SNW_STATE_LOADING = Loading, SNW_STATE_PLAYING = Playing,
    SNW_STATE_CLOSING = Closing, SNW_STATE_CLOSED = Closed,
);
static_assertions::const_assert_eq!(SNW_KEY_BYTES, crate::link::KEY_BYTES);
static_assertions::const_assert_eq!(SNW_CHANNELS, crate::link::ORDERED_CHANNELS as u32);
static_assertions::assert_eq_size!(snw_address, [u8; 32]);
static_assertions::assert_eq_size!(snw_error, [u8; 256]);
same_numbers!(Trajectory:
    SNW_TRAJECTORY_STATIONARY = STATIONARY, SNW_TRAJECTORY_LINEAR = LINEAR, SNW_TRAJECTORY_LINEAR_STOP = LINEAR_STOP,
    SNW_TRAJECTORY_SINE = SINE, SNW_TRAJECTORY_GRAVITY = GRAVITY,
);
same_numbers!(crate: SNW_LAG_LOST = LAG_LOST, SNW_LAG_DEFERRED = LAG_DEFERRED, SNW_LAG_SAMPLES = LAG_SAMPLES);
same_numbers!(crate: SNW_FIRST_LOCAL_ENTITY = FIRST_LOCAL_ENTITY);
