---@meta
---The types that tensor operations take and give.

---@alias lumet.DType "bool"|"int8"|"int16"|"int32"|"int64"|"uint8"|"uint16"|"uint32"|"uint64"|"float16"|"bfloat16"|"float32"|"float64"

---One length, or a list of them.
---@alias lumet.Shape number|number[]

---One axis, or a list of them. Axes count from 0, or from -1 at the end.
---@alias lumet.Axes integer|integer[]

---A Lua list of numbers, lists or tensors.
---@class lumet.Nested
---@field [integer] any

---Whatever can stand for a tensor.
---@alias lumet.Operand lumet.Tensor|lumet.Nested|number|table

---A tensor, or a plain number where the result has no axes. Only the shapes decide which.
---@alias lumet.Value lumet.Tensor|any

---An array of numbers that never changes. Elements and axes count from 0.
---@class lumet.Tensor: lumet.Operations
---@field [integer] any A number if there is one axis, else a row.
---@operator add(lumet.Operand): lumet.Tensor
---@operator sub(lumet.Operand): lumet.Tensor
---@operator mul(lumet.Operand): lumet.Tensor
---@operator div(lumet.Operand): lumet.Tensor
---@operator pow(lumet.Operand): lumet.Tensor
---@operator mod(lumet.Operand): lumet.Tensor
---@operator idiv(lumet.Operand): lumet.Tensor
---@operator unm: lumet.Tensor
---@operator len: integer

---A writable array of float64 for loops, counting from 0. An operation given one copies it.
---@class lumet.Buffer: lumet.Tensor
---@field [integer] number
