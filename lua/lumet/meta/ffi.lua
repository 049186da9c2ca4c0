---@meta

---@class lumet.Core
local core = {}

---@param address userdata A `void *[1]`.
---@param dtype string
---@param shape lumet.Shape
---@param strides integer[]?
---@param owner any
---@return lumet.Tensor
function core.wrap(address, dtype, shape, strides, owner) end

---Calls a function with tensors that read its wrapped arguments where they lie.
---@param fn function
---@param ... any
---@return any ...
function core.lend(fn, ...) end

---@return lightuserdata
function core.era() end
