local function is_blank(cell) return pandoc.utils.stringify(cell.contents) == "" end

-- A table's first columns may name a group of rows once, and be blank in its other rows. Such
-- names become a row of their own, which leaves the width of a phone or a page to the numbers.
local function with_group_rows(t)
  if #t.bodies ~= 1 or #t.head.rows ~= 1 then return t end
  local head, rows, depth = t.head.rows[1], t.bodies[1].body, 0
  local function blank_in_next_column(row) return is_blank(row.cells[depth + 1]) end
  while depth < #head.cells - 2 and #rows > 1 and not blank_in_next_column(rows[1])
    and 2 * #rows:filter(blank_in_next_column) >= #rows do
    depth = depth + 1
  end
  if depth == 0 then return t end

  local names, grouped = {}, pandoc.List()
  for _, row in ipairs(rows) do
    local starts_group = false
    for column = 1, depth do
      local cell = row.cells:remove(1)
      if not is_blank(cell) then
        names[column], starts_group = pandoc.utils.blocks_to_inlines(cell.contents), true
      end
    end
    if starts_group then
      local name = names[1]
      for column = 2, depth do name = name .. pandoc.Inlines(" · ") .. names[column] end
      local cell = pandoc.Cell(pandoc.Plain(pandoc.Strong(name)), "AlignLeft", 1, #row.cells)
      grouped:insert(pandoc.Row({ cell }))
    end
    grouped:insert(row)
  end
  for _ = 1, depth do
    head.cells:remove(1)
    t.colspecs:remove(1)
  end
  for _, column in ipairs(t.colspecs) do
    if column[2] then column[2] = 1 / #t.colspecs end -- the remaining columns share the width
  end
  t.bodies[1].body = grouped
  return t
end

local function unbroken(inline) return pandoc.Span(inline, { class = "text-nowrap" }) end

-- A browser would break a line after the dashes of `--json`, and in the middle of ResNet-18.
local function whole_option(code)
  if code.text:match("^%-") and #code.text <= 24 then return unbroken(code) end
end

local function whole_name(word)
  if word.text:match("^%u%w+%-[%d%u]+,?$") then return unbroken(word) end
end

local function scrolling(t)
  return pandoc.Div(with_group_rows(t):walk({ Str = whole_name }), { class = "table-scroll" })
end

-- Above a page's first section Quarto's search reads only paragraphs, and the answer is often there.
local function with_searched_opening(document)
  for place, block in ipairs(document.blocks) do
    if block.t == "Header" and block.level == 2 then break end
    if block.t == "BulletList" or block.t == "OrderedList" then block = pandoc.Div({ block }) end
    if block.t == "Div" and not block.classes:includes("downloads") then
      block.classes:insert("quarto-include-in-search-index")
      document.blocks[place] = block
    end
  end
  return document
end

local function saved_on_click(link)
  if link.target:match("^/notebooks/exports/") or link.target:match("^parameters%.yml$") then
    link.attributes.download = pandoc.path.filename(link.target)
    return link
  end
end

if quarto.doc.is_format("html") then
  return {
    { Code = whole_option, Link = saved_on_click, Table = scrolling, Pandoc = with_searched_opening },
  }
end

-- Paper cannot fold, so the PDF leaves out what the site folds away. Worked examples stay.
local function without_details(blocks)
  local kept, folded = pandoc.Blocks({}), false
  for _, block in ipairs(blocks) do
    local html = block.t == "RawBlock" and block.text or ""
    folded = folded or html:find("<details") ~= nil
    if not folded then kept:insert(block) end
    folded = folded and html:find("</details>") == nil
  end
  return kept
end

local function without_folded_code(code)
  if code.classes:includes("cell-code") and code.attributes["code-fold"] ~= "show" then return {} end
end

local function typst(code) return pandoc.RawBlock("typst", code) end

-- A call of one of the functions in typst-show.typ, with blocks as its last arguments.
local function call(name, ...)
  local blocks = pandoc.Blocks(typst("#" .. name .. "["))
  for place, argument in ipairs({ ... }) do
    blocks = blocks .. pandoc.Blocks(argument) .. { typst(place < select("#", ...) and "][" or "]") }
  end
  return blocks
end

local function printed_div(div)
  if div.classes:includes("downloads") then return {} end
  if div.classes:includes("answer") then return call("answer", div) end
end

-- A paragraph that is all bold, or ends in a colon, stays with what follows it.
local function printed_paragraph(paragraph)
  local first, text = paragraph.content[1].t, pandoc.utils.stringify(paragraph)
  if first == "Image" then return call("drawing", paragraph) end
  if first == "Strong" and #paragraph.content == 1 or text:match(":$") then
    return call("block(sticky: true)", paragraph)
  end
end

local PAGE, PADDING, SHORT = 111, 2.5, 26 -- in the widths of a table's digits

local function length(text)
  local wide, narrow = select(2, text:gsub("[%umw]", "")), select(2, text:gsub("[ .,%[%]il]", ""))
  return utf8.len(text) + 0.55 * wide - 0.35 * narrow + PADDING
end

-- Typst would narrow the columns of a wide table equally. Headings and prose should wrap first.
local function fit_columns(t)
  local least, most, sum_least, sum_most = {}, {}, 0, 0
  for column = 1, #t.colspecs do
    local cell = t.head.rows[1] and t.head.rows[1].cells[column]
    local heading = cell and pandoc.utils.stringify(cell.contents) or ""
    least[column], most[column] = 0, 1.15 * length(heading) -- it is bold
    for word in heading:gmatch("%S+") do
      least[column] = math.max(least[column], 1.15 * length(word))
    end
    for _, row in ipairs(t.bodies[1] and t.bodies[1].body or {}) do
      if #row.cells == #t.colspecs then
        local needed = length(pandoc.utils.stringify(row.cells[column].contents))
        least[column] = math.max(least[column], math.min(needed, SHORT))
        most[column] = math.max(most[column], needed)
      end
    end
    sum_least, sum_most = sum_least + least[column], sum_most + most[column]
  end
  local share = math.max(0, PAGE - sum_least) / math.max(1, sum_most - sum_least)
  for column, settings in ipairs(t.colspecs) do
    local width = least[column] + share * (most[column] - least[column])
    settings[2] = sum_most > PAGE and width / math.max(PAGE, sum_least) or nil
  end
end

-- The paragraph in italics above a table is its caption.
local function with_printed_tables(blocks)
  local printed = pandoc.Blocks({})
  for place, block in ipairs(blocks) do
    if block.t == "Table" then
      local t, above = with_group_rows(block), blocks[place - 1]
      fit_columns(t)
      local is_caption = above and above.t == "Para" and above.content[1].t == "Emph"
      printed:extend(call("captioned", is_caption and printed:remove() or {}, t))
    else
      printed:insert(block)
    end
  end
  return printed
end

local function has(block, kinds)
  local found, filter = false, {}
  for _, kind in ipairs(kinds) do
    filter[kind] = function() found = true end
  end
  pandoc.Blocks({ block }):walk(filter)
  return found
end

-- Cells that have nothing left to print are dropped, and so are the headings that they leave bare.
local function without_empty_sections(document)
  local next_level = 1 -- of the heading that follows, if nothing comes before it
  for place = #document.blocks, 1, -1 do
    local block = document.blocks[place]
    if block.t == "Header" and (block.level == 1 or block.level < next_level) then
      next_level = block.level
    elseif block.t == "Header" then
      document.blocks:remove(place)
    elseif has(block, { "Str", "Image", "CodeBlock", "Math" }) then
      next_level = math.huge
    elseif block.t == "Div" then
      document.blocks:remove(place)
    end
  end
  return document
end

-- The PDF is one document, in which Quarto marks the start of each page's file with a comment.
local function file_starting_at(block)
  local mark = block.t == "RawBlock" and block.text:match("quarto%-file%-metadata: (%S+)")
  return mark and quarto.json.decode(quarto.base64.decode(mark)).bookItemFile
end

local function in_project(path, page)
  if path == "" then return page end
  if path:sub(1, 1) == "/" then return path:sub(2) end
  local joined = (page:match(".*/") or "") .. path
  return (joined:gsub("[^/]+/%.%./", ""))
end

-- Two pages may use one anchor, so each becomes a label of its own. A link to a page that is not
-- printed becomes text, followed once in a chapter by the page's file.
local function with_printed_links(document)
  local labels, count, page, noted = {}, 0, "", {}
  local function each_block(filter)
    for place, block in ipairs(document.blocks) do
      if file_starting_at(block) then page, noted = file_starting_at(block), {} end
      document.blocks[place] = pandoc.Div({ block }):walk(filter).content[1]
    end
  end
  local function relabel(element)
    local anchor = element.identifier
    if anchor == "" or anchor:match("^refs?%f[%W]") then return end
    count = count + 1
    element.identifier = "place-" .. count
    labels[page .. "#" .. anchor] = element.identifier
    if element.t == "Header" then -- Pandoc has numbered the headings that repeat an earlier one
      local unnumbered = page .. "#" .. anchor:gsub("%-%d+$", "")
      labels[unnumbered] = labels[unnumbered] or element.identifier
      labels[page] = labels[page] or element.identifier
    end
    return element
  end
  local function relink(link)
    if link.target:match("^%a+:") or link.target:match("^#ref%-") then return end
    local path, anchor = link.target:match("^([^#]*)(.*)")
    local file = in_project(path, page)
    if labels[file] then
      link.target = "#" .. (labels[file .. anchor] or labels[file])
      return link
    end
    if noted[file] then return link.content end
    noted[file] = true
    return link.content .. { pandoc.Space(), pandoc.Str("("), pandoc.Code(file), pandoc.Str(")") }
  end
  each_block({ Header = relabel, Div = relabel, Span = relabel })
  each_block({ Link = relink })
  return document
end

return {
  { Blocks = without_details, CodeBlock = without_folded_code, Div = printed_div },
  { Pandoc = without_empty_sections },
  { Pandoc = with_printed_links },
  { Blocks = with_printed_tables, Para = printed_paragraph },
}
