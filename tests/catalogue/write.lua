-- Writes docs/catalogue.md from the scripts in the last build. From the top folder:
--   lua5.4 tests/catalogue/write.lua
package.cpath = (os.getenv("LUMET_BUILD") or "build") .. "/lua/?.so;" .. package.cpath

local page = require("tests.catalogue.page")

local text = page.text()
assert(assert(io.open(page.path, "wb")):write(text):close())
