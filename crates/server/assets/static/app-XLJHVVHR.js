import"./chunk-7BHC5B2I.js";
