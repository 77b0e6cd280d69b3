import"./chunk-PCZ3I4IU.js";
