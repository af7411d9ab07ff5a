int32 format
int32 channels
int32 rate
int32 chunk
