---@meta

---@class lumet.Core
local core = {}

---@param bytes string
---@return integer
function core.checksum(bytes) end

---@param arrays [string, lumet.Tensor|string][]
---@param version string
---@return string
function core.write_state(arrays, version) end

---@param bytes string
---@return table<string, lumet.Tensor>? arrays
---@return string version Or without arrays, what is wrong.
function core.read_state(bytes) end

---@param x lumet.Tensor Of uint8.
---@return string
function core.bytes_of(x) end

---Replaces a file in one step.
---@param path string
---@param bytes string
function core.write_file(path, bytes) end

---@param fn function
---@param ... any
---@return any ...
function core.call_script(fn, ...) end

---`pcall`, but a lack of memory is passed on, lest it be taken for a fault in the arguments.
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function core.attempt(fn, ...) end

---A function that calls `fn` in the C locale, with standard floating-point arithmetic.
---@generic F: function
---@param fn F
---@return F
function core.in_standard_modes(fn) end

---Whether the latest hook met the time limit, or was interrupted.
---@return boolean
function core.stopped() end

---Calls a function that waits for a person, with the clock stopped and with the host's rights.
---@param fn function
---@return any
function core.at_prompt(fn) end

---@param action string What only a host may do.
function core.refuse_in_script(action) end

---@param seconds number?
---@param megabytes number?
function core.set_limits(seconds, megabytes) end

function core.start_profile() end

---@return table<string, number> seconds By place.
function core.profile() end

---@return table<integer, string> places By the number that `record` gives for them.
function core.places() end

---From now on, nodes know the script's line that made them.
function core.note_lines() end

---Starts or stops recording what the engine runs.
---@param on boolean
---@return string? recorded Since the last call, if that started it.
function core.record(on) end

---Switches off just the rewrites whose names are in the text, or with "all", all of them.
---@param names string?
---@return string[] all
function core.switch_off(names) end
