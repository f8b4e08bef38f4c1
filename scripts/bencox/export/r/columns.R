# ---- Finding the model's inputs among a table's columns ----

# For each input, its column or NA. `headings` is a list of vectors, which are tried in turn.
find_columns <- function(table, headings) {
  keys <- name_key(table$header)
  found <- rep(NA_integer_, length(headings[[1]]))
  # read.csv turns HLA-A into HLA.A, so that spelling comes last.
  as_r_names <- function(names) {
    plain <- nzchar(names) & !grepl("[^ -~]", names, useBytes = TRUE)
    spelled <- replace(character(length(names)), plain, make.names(names[plain]))
    replace(spelled, spelled %in% spelled[duplicated(spelled)], "")
  }
  for (names in c(headings, lapply(headings, as_r_names))) {
    at <- match(name_key(names), keys)
    new <- is.na(found) & nzchar(names) & !at %in% found
    found[new] <- at[new]
  }
  if (length(twice <- intersect(keys[found], keys[duplicated(keys)]))) {
    refuse(table$origin, " has several columns named ", listing(table$header[match(twice, keys)]),
           ". Keep one of each.")
  }
  found
}

place_in <- function(table, column) {
  function(row) {
    paste0(table$origin, ", row ", table$rows[row], ", column '", table$header[column], "'")
  }
}

read_ids <- function(table, model, chosen, inputs) {
  column <- find_columns(table, as.list(if (is.null(chosen)) model$words$ids else chosen))
  if (is.na(column) && !is.null(chosen)) {
    refuse(table$origin, " has no column ", listing(chosen), ". Correct `id`.")
  }
  if (is.na(column) && !is.null(table$row_names)) return(as_text(table$row_names))
  if (is.na(column) && 1 %in% inputs) {
    refuse(table$origin, " has no column of patient ids. Add one named patient_id.")
  }
  if (is.na(column)) column <- 1
  ids <- as_text(table$columns[[column]])
  if (length(wrong <- which(!nzchar(ids) | duplicated(ids)))) {
    refuse(place_in(table, column)(wrong[1]), ": the id '", ids[wrong[1]], "' is empty or ",
           "repeated. Give each patient one row, or name the column of ids with `id`.")
  }
  ids
}

# Numbers, or the positions of levels from 1. NA where missing.
read_variable <- function(table, column, variable, model) {
  cells <- table$columns[[column]]
  place <- place_in(table, column)
  key <- label_key(cells)
  declared <- key %in% label_key(variable$missing_keys)
  if (!length(variable$levels)) {
    if (is.factor(cells)) cells <- as.character(cells)
    values <- as_numbers(replace(cells, declared, NA), place, model, table$decimal)
    if (length(wrong <- which(is_outside(values, variable$limits$allowed)))) {
      refuse(place(wrong[1]), ": ", sprintf("%g", values[wrong[1]]), " ", variable$limits$refusal,
             ". Check its unit, and correct it. If it means unknown, leave the cell empty.")
    }
    if (variable$logged && length(wrong <- which(values <= -variable$shift))) {
      refuse(place(wrong[1]), ": ", variable$transform, " of ", values[wrong[1]],
             " is undefined. Correct the value, or leave it empty.")
    }
    if (model$is_score && anyNA(values)) {
      refuse(place(which(is.na(values))[1]), ": the score is missing, and the model knows nothing",
             " else. Add the values, or remove those patients.")
    }
    return(values)
  }
  level <- replace(match(key, label_key(variable$levels)), declared, NA)
  if (length(wrong <- which(is.na(level) & !declared & !is_missing(cells, model)))) {
    refuse(place(wrong[1]), ": the model knows no level '", as_text(cells[wrong[1]]),
           "'. Use one of ", listing(variable$levels), ", or leave the cell empty.")
  }
  level
}

read_mutation <- function(cells, place, model) {
  key <- label_key(cells)
  call <- rep(NA_real_, length(key))
  call[key %in% c("0", model$words$wild_type)] <- 0
  call[key %in% c("1", model$words$mutated)] <- 1
  if (length(wrong <- which(is.na(call) & !is_missing(cells, model)))) {
    refuse(place(wrong[1]), ": '", as_text(cells[wrong[1]]), "' is no mutation call. Write 1 for ",
           "mutant, 0 for wild type, and nothing if it was not sequenced.")
  }
  call
}

# Patients x features, with NA where a value or a whole column is missing.
read_block <- function(table, columns, block, model) {
  values <- matrix(NA_real_, length(table$rows), length(columns))
  for (j in which(!is.na(columns))) {
    cells <- table$columns[[columns[j]]]
    place <- place_in(table, columns[j])
    values[, j] <- if (block$kind == "mutation") {
      read_mutation(cells, place, model)
    } else {
      as_numbers(cells, place, model, table$decimal)
    }
  }
  values
}

# A table may hold only the model's genes, so the sum of its columns is no sequencing depth.
read_library_sizes <- function(table, model) {
  if (is.na(column <- find_columns(table, list("library_size")))) {
    refuse(table$origin, " has no column 'library_size'. The model takes read counts, and needs ",
           "each sample's total over all genes there. If the values are log2(CPM + 1) already, ",
           "set `transform` to none.")
  }
  place <- place_in(table, column)
  sizes <- as_numbers(table$columns[[column]], place, model, table$decimal)
  if (length(wrong <- which(is.na(sizes) | sizes <= 0))) {
    refuse(place(wrong[1]), ": a library size must be above zero. Give the sample's total count.")
  }
  sizes
}

transformed <- function(values, transform, table, model) {
  if (transform == "none") return(values)
  lowest <- min(values, 0, na.rm = TRUE)
  largest <- max(values, 0, na.rm = TRUE)
  # Batch correction pushes a few unlogged values just below zero.
  few <- sum(values < 0, na.rm = TRUE) < 0.02 * length(values) && lowest > -0.001 * largest
  if (!(lowest == 0 || few || (lowest >= -1 && largest > model$limits$largest_log))) {
    refuse(table$origin, ": a gene has the value ", lowest, ", so these values are no counts or ",
           "intensities. Set `transform` to none.")
  }
  if (transform == "log_cpm") values <- values * 1e6 / read_library_sizes(table, model)
  log2(pmax(values, 0) + 1)
}

read_patients <- function(table, model, id, transform) {
  at_variables <- vapply(model$variables, function(variable) {
    find_columns(table, list(variable$column, variable$name))
  }, 0L)
  at_features <- lapply(model$headings, find_columns, table = table)
  is_expression <- vapply(model$blocks, function(block) block$name == "expression", TRUE)
  if (any(is_expression) && all(is.na(at_features[[which(is_expression)]]))) {
    refuse(table$origin, " has none of the model's genes (",
           listing(model$blocks[[which(is_expression)]]$terms, 3), ") among its columns. Give one ",
           "row per patient and one column per gene, named as in bencox_model$blocks.")
  }
  if (anyNA(at_variables)) {
    lacking <- vapply(model$variables[is.na(at_variables)], function(own) own$column, "")
    refuse(table$origin, " has no column ", listing(lacking), ", which the model needs. Rename or ",
           "add the column.")
  }
  blocks <- lapply(seq_along(model$blocks), function(k) {
    values <- read_block(table, at_features[[k]], model$blocks[[k]], model)
    if (is_expression[k]) transformed(values, transform, table, model) else values
  })
  list(
    ids = read_ids(table, model, id, c(at_variables, unlist(at_features))),
    variables = lapply(seq_along(at_variables), function(k) {
      read_variable(table, at_variables[k], model$variables[[k]], model)
    }),
    blocks = blocks,
    has_column = lapply(at_features, Negate(is.na)),
    only_expression = length(is_expression) == 1 && all(is_expression)
  )
}

take_patients <- function(patients, rows) {
  patients$ids <- patients$ids[rows]
  patients$variables <- lapply(patients$variables, function(own) own[rows])
  patients$blocks <- lapply(patients$blocks, function(own) own[rows, , drop = FALSE])
  patients
}
