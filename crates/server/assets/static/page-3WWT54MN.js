import"./chunk-4ADGGWIJ.js";
