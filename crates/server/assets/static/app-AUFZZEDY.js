import{w as a}from"./chunk-4ADGGWIJ.js";export{a as ChatApp};
